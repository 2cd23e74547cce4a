"""The logit reads a score off an answer."""

from exactattn.prover.lesson import (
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
from exactattn.prover.terms import Function, dot, eq, increasing, ne

from . import two_tokens
from .model import SMALL, W1, W2, a, b, f, f_with, logit, sigma, t, v
from .two_tokens import score

weight = Function("weight({0}, {1})", (a, b), (f(a + b, b) - dot(b, v)) / dot(a, v))
read = Function("read({0}, {1})", (a, b), logit(weight(a, b)))

in_range = deduction(
    "A sigmoid lies strictly between 0 and 1, where the logit is defined.", increasing(0, sigma(t), 1)
)
undoes = identity("The logit undoes the sigmoid.", eq(logit(sigma(t)), t))
isolated = deduction(
    "Solve the formula of the last lesson for the sigmoid. This divides by the signal a·v, so we must "
    "choose an a whose signal is not zero.",
    eq(weight(a, b), sigma(score)),
    ne(dot(a, v), 0),
    using=[two_tokens.formula],
)
reading = deduction(
    "Apply the logit to both sides. On the left is something we can compute, and on the right something "
    "we want to know.",
    eq(read(a, b), score),
    ne(dot(a, v), 0),
    using=[isolated, undoes.at({t: score})],
)

LESSON = Lesson(
    name="logit",
    title="The logit reads a score",
    question="The answer to a probe holds aᵀWb inside a sigmoid. How do we get it out?",
    idea="We already know v, so we can peel off everything around the sigmoid. The sigmoid is strictly "
    "increasing, so it can be undone.",
    body=[
        Definitions("The logit of a share p is the logarithm of its odds.", [logit]),
        in_range,
        undoes,
        Definitions("From v and the answer to one probe, we can compute these two numbers:", [weight, read]),
        isolated,
        reading,
    ],
    claim="Once v is known, one query gives aᵀWb exactly, for any b and any a with a·v ≠ 0.",
    conclusion=[reading],
    example=Example(
        "The answer and the weight are irrational, yet the reading is exactly the entry of W.",
        eq(read(a, b), 2),
        SMALL | {a: [1, 0], b: [0, 1]},
        showing=[f(a + b, b), weight(a, b), read(a, b)],
    ),
    false_variant=counterexample(
        "Drop the condition on a·v, and claim that the answer always determines the score. But where the "
        "signal is zero the two tokens have the same value, and it makes no difference which one wins. Here "
        "f([a + b; b]; W₁, v) is the answer of the head with the matrix W₁.",
        eq(dot(a, W1 * b), dot(a, W2 * b)),
        eq(f_with(W1, v, a + b, b), f_with(W2, v, a + b, b)),
        numbers={W1: [[1, 2], [0, -1]], W2: [[1, 7], [0, -1]], v: [0, 1], a: [1, 0], b: [0, 1]},
        showing=[dot(a, v), f_with(W1, v, a + b, b), f_with(W2, v, a + b, b), dot(a, W1 * b), dot(a, W2 * b)],
    ),
    exercises=[
        Exercise(
            "A probe returned the answer f([a + b; b]), and you know v. Subtract b·v. By what "
            "must you then divide, to be left with the sigmoid?",
            goal=eq((f(a + b, b) - dot(b, v)) / blank(), sigma(score)),
            given=[ne(dot(a, v), 0)],
            names={"a": a, "b": b, "v": v},
            answer=dot(a, v),
            explanation="By the signal a·v, which is how much more the first token is worth than the "
            "last. That is allowed only because the signal is not zero.",
            using=[two_tokens.formula],
            numbers=SMALL | {a: [1, 0], b: [0, 1]},
            slips=[
                Slip(
                    dot(a + b, v),
                    "That is the value of the first token. The sigmoid multiplies the difference "
                    "between the two tokens' values.",
                ),
                Slip(dot(b, v), "That is the value of the last token, which you have already subtracted."),
            ],
        ),
        Exercise(
            "Double a, which doubles the signal. What must b become for the reading to stay "
            "the same? Why might that help when answers are rounded?",
            goal=eq(read(2 * a, blank(b)), read(a, b)),
            given=[ne(dot(a, v), 0)],
            names={"a": a, "b": b},
            answer=b / 2,
            explanation="Halve b. The score stays the same and the signal doubles, so a rounding error of "
            "a fixed size disturbs the weight half as much.",
            using=[reading, reading.at({a: 2 * a, b: b / 2})],
            numbers=SMALL | {a: [1, 0], b: [0, 1]},
            slips=[
                Slip(b, "The reading is aᵀWb, so doubling a alone doubles it."),
                Slip(2 * b, "That multiplies the score by 4. The change in b must undo the change in a."),
            ],
        ),
    ],
)
