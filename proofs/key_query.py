"""Only KᵀQ is learnable."""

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
from exactattn.prover.terms import det, dot, eq, inverse, matrices, named, ne

from .logit import reading
from .model import W1, W2, W, X, a, b, f_with, head, t, v, x, y

K, Q = matrices("K Q", "r", "d")
(G,) = matrices("G", "r", "r")
K2, Q2 = named("K′", G.T * K), named("Q′", inverse(G) * Q)
NUMBERS = {K: [[1, 0], [2, 1]], Q: [[1, 2], [0, 1]], G: [[1, 1], [0, 1]]}
invertible = ne(det(G), 0)

product = identity(
    "A token x has the key Kx, and the last token y has the query Qy. This query is a vector of r "
    "numbers, not a question to the oracle. A score is their dot product, so W is KᵀQ.",
    eq(dot(K * x, Q * y), dot(x, K.T * Q * y)),
)
cancels = identity("In the product, G meets its inverse.", eq(K2.T * Q2, K.T * Q), invertible)
same = identity(
    "So the two heads agree on every input, and no query can tell (K, Q) from (K′, Q′).",
    eq(head(X, K2.T * Q2, v), head(X, K.T * Q, v)),
    invertible,
)
learnable = deduction(
    "The product itself can be learned. If two heads with the same v answer a probe alike, their products "
    "agree along that probe, and the probes cover every entry.",
    eq(dot(a, W1 * b), dot(a, W2 * b)),
    ne(dot(a, v), 0),
    eq(f_with(W1, v, a + b, b), f_with(W2, v, a + b, b)),
    using=[reading.at({W: W1}), reading.at({W: W2})],
    numbers={W1: [[1, 2], [0, 1]], W2: [[3, 2], [0, 0]], v: [3, 1], a: [1, 0], b: [0, 1]},
)

LESSON = Lesson(
    name="key-query",
    title="Only KᵀQ can be learned",
    question="A real head stores two r×d matrices, K for keys and Q for queries, and not W. Can we "
    "recover those two?",
    idea="Keys and queries meet only in a dot product. Change the basis of one and undo the change in the "
    "other, and no score moves.",
    body=[
        product,
        Definitions("Take any invertible r×r matrix G, and make a second pair:", [K2, Q2]),
        cancels,
        same,
        learnable,
    ],
    claim="Every invertible G gives another pair of factors with the same function. But two heads with the "
    "same v that answer a probe alike, and have a signal there, give that probe the same score.",
    conclusion=[same, learnable],
    leaves_out=[
        "That the probes cover every entry of KᵀQ, which is the lesson on probes.",
    ],
    example=Example(
        "Both factors change, and the product does not.",
        eq(K2.T * Q2, K.T * Q),
        NUMBERS,
        showing=[K2, Q2, K2.T * Q2, K.T * Q],
    ),
    false_variant=counterexample(
        "Leave out the transpose on G, and the two changes no longer undo each other.",
        eq((G * K).T * (inverse(G) * Q), K.T * Q),
        invertible,
        numbers=NUMBERS,
        showing=[(G * K).T * (inverse(G) * Q), K.T * Q],
    ),
    exercises=[
        Exercise(
            "Real layers multiply every score by a scale t. One head does so by storing tK in the place "
            "of K. Another keeps K. What must it store in the place of Q, to give the same product?",
            goal=eq((t * K).T * Q, K.T * blank(Q)),
            given=[t > 0],
            names={"t": t, "Q": Q},
            answer=t * Q,
            explanation="The scale moves from one factor to the other, so queries cannot tell where it "
            "was put. This is the case where G is a multiple of the identity.",
            slips=[
                Slip(
                    Q / t,
                    "Dividing Q by t would undo the scale. Here the scale is to be kept, and only moved.",
                )
            ],
        ),
    ],
)
