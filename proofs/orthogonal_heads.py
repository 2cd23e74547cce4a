"""Heads on orthogonal subspaces can be told apart."""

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
)
from exactattn.prover.terms import Function, both, dot, eq, ne

from .logit import reading
from .model import W1, W2, W, a, b, f_with, logit, v, v1, v2, x, y

both_heads = Function("F([{0}; {1}])", (x, y), f_with(W1, v1, x, y) + f_with(W2, v2, x, y))
inside = eq(dot(a, v2), 0), eq(dot(b, v2), 0)
signal = ne(dot(a, v1), 0)
NUMBERS = {W1: [[1, 1], [1, 1]], v1: [1, 1], W2: [[2, -2], [-2, 2]], v2: [3, -3], a: [1, 1], b: [1, 1]}

alone = deduction(
    "Take a and b inside the first subspace. They are orthogonal to the second head's v, so that head "
    "averages zeros, and the model answers as the first head would alone.",
    eq(both_heads(a + b, b), f_with(W1, v1, a + b, b)),
    *inside,
    numbers=NUMBERS,
)
readable = deduction(
    "So the probe for one head works unchanged. With a and b from a basis of the subspace, it reads all of "
    "the first W, which is zero elsewhere. A subspace of dimension r costs r² + r queries.",
    eq(logit((both_heads(a + b, b) - dot(b, v1)) / dot(a, v1)), dot(a, W1 * b)),
    *inside,
    signal,
    using=[alone, reading.at({W: W1, v: v1})],
    numbers=NUMBERS,
)
apart = deduction(
    "What if we do not know the subspaces? The first W is not zero, so it gives some a and b in its subspace "
    "a score, and the second gives them none. The two W differ, then, and not just in sign.",
    both(ne(dot(a, (W1 - W2) * b), 0), ne(dot(a, (W1 + W2) * b), 0)),
    ne(dot(a, W1 * b), 0),
    eq(dot(a, W2 * b), 0),
    numbers=NUMBERS,
)
unique = Coq(
    "No heads merge and none is dropped, so the model is its own canonical form. The function determines "
    "that form, and with it every head.",
    "same_function_same_canonical_form",
)

LESSON = Lesson(
    name="orthogonal-heads",
    title="Heads on orthogonal subspaces can be told apart",
    question="Heads that share W cannot be told apart. Which assumption makes several heads identifiable?",
    idea="Give each head a subspace of its own. Tokens inside one subspace are invisible to all other heads.",
    body=[
        "A head acts on a subspace if its v and the rows and columns of its W lie in it. Let the subspaces "
        "be pairwise orthogonal, and no W or v be zero. The steps treat two heads; with more, apply them to "
        "each other head in turn.",
        Definitions("On two tokens, the model answers:", [both_heads]),
        alone,
        readable,
        apart,
        unique,
    ],
    claim="For two heads: a probe that the second v does not see reads a score of the first W. Where only "
    "the first W gives a score, the two differ even up to sign.",
    conclusion=[readable, apart],
    leaves_out=[
        "More than two heads.",
        "How the subspaces are found.",
    ],
    example=Example(
        "The subspaces are the two diagonals of the plane. A probe along the first sees only the first head.",
        eq(both_heads(a + b, b), f_with(W1, v1, a + b, b)),
        NUMBERS,
        showing=[f_with(W1, v1, a + b, b), f_with(W2, v2, a + b, b), both_heads(a + b, b)],
    ),
    false_variant=counterexample(
        "Is it enough that the second W gives the probe no score? No. That head then averages the tokens, "
        "and still reports their values unless its v is orthogonal to them too.",
        eq(both_heads(a + b, b), f_with(W1, v1, a + b, b)),
        eq(dot(a, W2 * b), 0),
        numbers=NUMBERS | {v2: [1, 0]},
        showing=[f_with(W1, v1, a + b, b), f_with(W2, v2, a + b, b)],
    ),
    exercises=[
        Exercise(
            "Can single tokens alone tell how the total v is split between two orthogonal "
            "heads? Find the one vector that they see.",
            goal=eq(f_with(W1, v1, x) + f_with(W2, v2, x), dot(x, blank(v))),
            names={"v_1": v1, "v_2": v2},
            answer=v1 + v2,
            explanation="No. One token sees only the sum, and a vector is the sum of two orthogonal ones "
            "in many ways. This is why `witness --orthogonal --length 1` finds a pair.",
            slips=[
                Slip(
                    v1,
                    "The second head is silent only on tokens inside the first subspace, and x is any token.",
                ),
                Slip((v1 + v2) / 2, "A model is the sum of its heads, and not their mean."),
            ],
        ),
    ],
)
