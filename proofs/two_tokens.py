"""Two tokens give a sigmoid."""

from exactattn.prover.lesson import (
    Coq,
    Definitions,
    Example,
    Exercise,
    Lesson,
    Plot,
    Slip,
    blank,
    counterexample,
    identity,
)
from exactattn.prover.terms import dot, eq, exp, reals

from .model import SMALL, W, a, b, f, sigma, t, v

(s,) = reals("s")
score = dot(a, W * b)

contest = identity(
    "A softmax over two scores s and t depends only on the lead of one over the other.",
    eq(exp(s) / (exp(s) + exp(t)), sigma(s - t)),
)
symmetry = identity("What one token gains, the other loses.", eq(sigma(t) + sigma(-t), 1))
lead = identity(
    "Send the tokens a + b and b, with b last. A score is linear in the token, so in the lead of the "
    "first token everything cancels but one term.",
    eq(dot(a + b, W * b) - dot(b, W * b), score),
)
formula = identity(
    "Both values contain b·v, and the weights add up to 1. Only the first token carries a·v as well, so "
    "that part is multiplied by the first token's weight.",
    eq(f(a + b, b), dot(b, v) + sigma(score) * dot(a, v)),
)

LESSON = Lesson(
    name="two-tokens",
    title="Two tokens give a sigmoid",
    question="One token tells us nothing about W. What is the simplest input that does?",
    idea="Let two tokens compete, and choose them so that their scores differ by a single number that we "
    "care about. We call such an input a probe.",
    body=[
        Definitions("The sigmoid σ turns a lead in score into a share of the attention.", [sigma]),
        Plot("The sigmoid. A tie gives one half, and a large lead gives nearly all.", t, (-6, 6), [sigma(t)]),
        contest,
        symmetry,
        lead,
        formula,
        Coq("Coq proves the same, also for a head with a bias in its scores.", "two_tokens_give_sigmoid"),
    ],
    claim="For every width, the answer to the probe [a + b; b] depends on W only through the sigmoid of "
    "aᵀWb.",
    conclusion=[formula],
    example=Example(
        "With unit vectors for a and b, the lead is one entry of W: here the 2 in row 1, column 2.",
        eq(f(a + b, b), 1 + 3 * sigma(2)),
        SMALL | {a: [1, 0], b: [0, 1]},
        showing=[score, sigma(score), dot(a, v), dot(b, v), f(a + b, b)],
    ),
    false_variant=counterexample(
        "It is easy to put a and b on the wrong sides of W, which transposes it. A symmetric W would hide "
        "the slip.",
        eq(f(a + b, b), dot(b, v) + sigma(dot(b, W * a)) * dot(a, v)),
        numbers=SMALL | {a: [1, 0], b: [0, 1]},
        showing=[score, dot(b, W * a), f(a + b, b), dot(b, v) + sigma(dot(b, W * a)) * dot(a, v)],
    ),
    exercises=[
        Exercise(
            "Send the same two tokens in the other order. What is inside the sigmoid now?",
            goal=eq(f(b, a + b), dot(b, v) + sigma(blank()) * dot(a, v)),
            names={"a": a, "b": b, "W": W},
            answer=dot(a, W * (a + b)),
            explanation="The token that looks is now a + b, so it takes the place of b on the right of W.",
            numbers=SMALL | {a: [1, 0], b: [0, 1]},
            slips=[
                Slip(score, "The order matters: it is the last token that looks, and that is now a + b."),
                Slip(dot(a + b, W * a), "That transposes W. The token that looks stands on the right of W."),
            ],
        )
    ],
)
