"""The logit reads a score off an answer."""

from exactattn.derivation.lesson import Definitions, Example, Lesson, counterexample, deduction, identity
from exactattn.derivation.terms import Function, both, dot, eq, increasing, ne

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
        "signal is zero the two tokens have the same value, and it makes no difference which one wins.",
        eq(dot(a, W1 * b), dot(a, W2 * b)),
        eq(f_with(W1, v, a + b, b), f_with(W2, v, a + b, b)),
        numbers={W1: [[1, 2], [0, -1]], W2: [[1, 7], [0, -1]], v: [0, 1], a: [1, 0], b: [0, 1]},
        showing=[dot(a, v), f_with(W1, v, a + b, b), f_with(W2, v, a + b, b), dot(a, W1 * b), dot(a, W2 * b)],
    ),
    exercise="Double a and halve b. What happens to the reading, and to the signal? Why might that help "
    "when answers are rounded?",
    solution=deduction(
        "The reading stays the same and the signal doubles, so a rounding error of a fixed size disturbs "
        "the weight half as much.",
        both(eq(read(2 * a, b / 2), read(a, b)), eq(dot(2 * a, v), 2 * dot(a, v))),
        ne(dot(a, v), 0),
        using=[reading, reading.at({a: 2 * a, b: b / 2})],
    ),
)
