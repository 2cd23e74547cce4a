"""One token gives v."""

from exactattn.derivation.lesson import Coq, Definitions, Example, Lesson, counterexample, deduction, identity
from exactattn.derivation.terms import both, dot, eq

from .model import SMALL, e_i, e_j, f, on_tokens, v, v_i, x, y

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
    exercise="Can you learn anything about W by sending the same token three times?",
    solution=identity(
        "No. Equal tokens have equal values, and any weighted mean of equal values is that value.",
        eq(f(x, x, x), dot(x, v)),
    ),
)
