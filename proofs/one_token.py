"""One token gives v."""

from exactattn.prover.lesson import (
    Coq,
    Definitions,
    Example,
    Exercise,
    Lesson,
    Slip,
    blank,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import both, dot, eq

from .model import SMALL, e_i, e_j, f, on_tokens, v, v_i, v_j, x, y

alone = identity(
    "With one token the softmax has a single share to hand out. The exponential cancels, and W with it.",
    eq(f(x), dot(x, v)),
)
entry = deduction(
    "So ask about the unit vector eᵢ, and the answer is entry i of v. That makes d queries for all of v.",
    eq(f(e_i), v_i),
    using=[alone.at({x: e_i})],
)

LESSON = Lesson(
    name="one-token",
    title="One token gives v",
    question="An attention head hides a d×d matrix W and a vector v. We may hand it any list of tokens, each "
    "a vector of d numbers, and we see the one number that comes out. What can we learn?",
    idea="Attention is a competition between tokens. Hold it with one competitor, and the result is known "
    "in advance, whatever W is.",
    body=[
        Definitions(
            "The last token looks at every token, itself included, and W turns each look into a score. The "
            "softmax turns the scores into weights that add up to 1. The output f is the weighted mean of "
            "the tokens' values, and a token's value is its dot product with v. For one token and for two:",
            [on_tokens(1), on_tokens(2)],
        ),
        Definitions(
            "We write eᵢ for the vector with 1 in place i and 0 elsewhere. It picks out an entry:", [v_i]
        ),
        alone,
        entry,
        Coq("Coq proves the first step from its own definition of attention.", "one_token_gives_v"),
    ],
    claim="For every width d and every W, the answer to the single token eᵢ is vᵢ.",
    conclusion=[entry],
    example=Example(
        "At width 2, the two unit vectors give the two entries of v.",
        both(eq(f(e_i), 3), eq(f(e_j), 1)),
        SMALL | {e_i: [1, 0], e_j: [0, 1]},
        showing=[f(e_i), f(e_j)],
    ),
    false_variant=counterexample(
        "If one token gives its value, surely two give the mean of their values? Only when their scores tie.",
        eq(f(x, y), (dot(x, v) + dot(y, v)) / 2),
        numbers=SMALL | {x: [1, 0], y: [0, 1]},
        showing=[f(x, y), (dot(x, v) + dot(y, v)) / 2],
    ),
    exercises=[
        Exercise(
            "Can you learn anything about W by sending the same token three times? Work out "
            "the answer to that query.",
            goal=eq(f(x, x, x), blank()),
            names={"x": x, "v": v},
            answer=dot(x, v),
            explanation="No. Equal tokens have equal values, and any weighted mean of equal values is "
            "that value.",
            numbers=SMALL | {x: [1, 0]},
            slips=[
                Slip(
                    3 * dot(x, v),
                    "You added the three values. The output is their weighted mean, and the weights "
                    "add up to 1.",
                ),
                Slip(dot(x, v) / 3, "Each token has the weight 1/3, but there are three of them."),
            ],
        ),
        Exercise(
            "Which single token has the answer vᵢ − 2vⱼ, whatever the head?",
            goal=eq(f(blank(x)), v_i - 2 * v_j),
            names={"e_i": e_i, "e_j": e_j},
            answer=e_i - 2 * e_j,
            explanation="The answer to one token is linear in that token, so combine the unit vectors as "
            "you would the entries.",
            numbers=SMALL | {e_i: [1, 0], e_j: [0, 1]},
            slips=[
                Slip(
                    e_i + 2 * e_j,
                    "The answer to a token x is x·v, so a minus in the answer needs a minus in the token.",
                ),
                Slip(
                    e_j - 2 * e_i,
                    "The unit vector eᵢ picks out vᵢ, and eⱼ picks out vⱼ. You have swapped them.",
                ),
            ],
        ),
    ],
)
