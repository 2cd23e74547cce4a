"""One head from the tokens of a vocabulary, and what a vocabulary in a plane leaves open."""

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
from exactattn.prover.terms import Function, both, eq, exp, ne, reals

from .model import logit, sigma

p, q, s, r, k, V, B, level = reals("p q s r k V B ℓ")
p2, q2, x1, x2, z1, z2, b1, b2, n1, n2 = reals("p′ q′ x_1 x_2 z_1 z_2 b_1 b_2 n_1 n_2")

pair = Function("F({0}, {1})", (s, r), (exp(s) * V + exp(r) * B) / (exp(s) + exp(r)))
gap = Function("g({0}, {1}; {2}, {3})", (x1, x2, p, q), (x1 - b1) * p + (x2 - b2) * q)
area = Function("D({0}, {1}; {2}, {3})", (x1, x2, z1, z2), (x1 - b1) * (z2 - b2) - (x2 - b2) * (z1 - b1))

TRIANGLE = {b1: 1, b2: 0, x1: 0, x2: 1, z1: 2, z2: 2, p: 3, q: -1, p2: 3, q2: -1}
LINE = TRIANGLE | {z1: 2, z2: -1, n1: 1, n2: 1, level: 1, k: 2}
SAME = [eq(gap(x1, x2, p2, q2), gap(x1, x2, p, q)), eq(gap(z1, z2, p2, q2), gap(z1, z2, p, q))]

mixture = identity(
    "Two tokens share the attention by a sigmoid of the difference of their scores.",
    eq(pair(s, r), B + sigma(s - r) * (V - B)),
)
reading = identity(
    "So if their values differ, the logit reads that difference from the answer. No token had to be small, "
    "or to lie on an axis.",
    eq(logit((pair(s, r) - B) / (V - B)), s - r),
    ne(V, B),
)
cramer = identity(
    "Two readings are two linear equations for the pull. Cramer's rule solves them.",
    both(
        eq(area(x1, x2, z1, z2) * p, (z2 - b2) * gap(x1, x2, p, q) - (x2 - b2) * gap(z1, z2, p, q)),
        eq(area(x1, x2, z1, z2) * q, (x1 - b1) * gap(z1, z2, p, q) - (z1 - b1) * gap(x1, x2, p, q)),
    ),
)
unique = deduction(
    "If the three tokens are not on a line, a rival with the same readings has the same pull.",
    both(eq(p2, p), eq(q2, q)),
    *SAME,
    ne(area(x1, x2, z1, z2), 0),
    using=[cramer, cramer.at({p: p2, q: q2})],
    numbers=TRIANGLE,
)
unseen = deduction(
    "Now let every token lie on the line n·x = ℓ, whose normal is n. Adding k times n to the pull changes no "
    "difference of scores.",
    eq(gap(x1, x2, p + k * n1, q + k * n2), gap(x1, x2, p, q)),
    eq(n1 * x1 + n2 * x2, level),
    eq(n1 * b1 + n2 * b2, level),
    numbers=LINE,
)

LESSON = Lesson(
    name="vocabulary",
    title="Tokens from a vocabulary",
    question="The learner so far chose any real vectors. What can it learn if its tokens must come from a "
    "table?",
    idea="Any two tokens with different values reveal one linear equation for W. What counts is whether the "
    "differences between tokens point in every direction.",
    body=[
        Definitions(
            "Ask about two tokens x and b, with b last. Their values V and B are the answers on each alone, "
            "and their scores are s and r. The answer on both is F.",
            [pair],
        ),
        mixture,
        reading,
        Definitions(
            "Take the width 2, and call Wb = (p, q) the pull of b. The difference of the scores is g. With a "
            "third token z, D is twice the area of the triangle of x, z and b.",
            [gap, area],
        ),
        cramer,
        unique,
        "At the width d, it takes d readings to find one pull, and the pulls of d independent tokens give W. "
        "With d lone tokens for v, that makes d² + d queries.",
        unseen,
        "So W and W + nmᵀ, for any vector m, are a witness: they agree on every sequence over such a "
        "vocabulary. One-hot tokens are a case, since their entries sum to 1. So are tokens behind a "
        "LayerNorm.",
    ],
    claim="At width 2, answers on pairs of tokens with different values give differences of scores. Three "
    "tokens that are not on a line determine the last one's pull. On a line, the pull is open along the "
    "normal.",
    conclusion=[reading, unique, unseen],
    leaves_out=[
        "Widths other than 2, and the step from the pulls to W. A certificate covers those.",
    ],
    example=Example(
        "Take b = (1, 0), x = (0, 1) and z = (2, 2), and the pull (3, −1). The readings are −4 and 1, and D "
        "is −3.",
        both(eq(gap(x1, x2, p, q), -4), eq(gap(z1, z2, p, q), 1), eq(area(x1, x2, z1, z2), -3)),
        {name: TRIANGLE[name] for name in (b1, b2, x1, x2, z1, z2, p, q)},
        showing=[gap(x1, x2, p, q), gap(z1, z2, p, q), area(x1, x2, z1, z2)],
    ),
    false_variant=counterexample(
        "Is it enough that the tokens span the space? No. The tokens (1, 0), (0, 1) and (2, −1) do, but they "
        "lie on a line, and the pulls (3, −1) and (5, 1) have the same readings.",
        eq(p2, p),
        *SAME,
        numbers=TRIANGLE | {z1: 2, z2: -1, p2: 5, q2: 1},
        showing=[gap(x1, x2, p2, q2), gap(z1, z2, p2, q2)],
    ),
    exercises=[
        Exercise(
            "Add k to both entries of the pull. By how much does a reading change?",
            eq(gap(x1, x2, p + k, q + k) - gap(x1, x2, p, q), blank()),
            names={"k": k, "x_1": x1, "x_2": x2, "b_1": b1, "b_2": b2},
            answer=k * (x1 + x2 - b1 - b2),
            explanation="It is k times the difference of the tokens' sums, which is 0 for one-hot tokens.",
            slips=[Slip(k * (x1 + x2), "That is the change in the score of x. The score of b changes too.")],
        )
    ],
)
