"""Low rank by a cross."""

from exactattn.prover.lesson import (
    Definitions,
    Example,
    Exercise,
    Lesson,
    Slip,
    blank,
    counterexample,
    identity,
)
from exactattn.prover.terms import det, eq, iff, inverse, matrices, named, ne, reals

from .model import W, W_ij, e_i, e_j

(L,), (M,) = matrices("L", "d", "r"), matrices("M", "r", "d")
L1, M1 = matrices("L_1 M_1", "r", "r")
d, r, u, row, column, corner = reals("d r U R C D")
C, U, R = named("C", L * M1), named("U", L1 * M1), named("R", L1 * M)
NUMBERS = {L: [[1], [2], [-1]], M: [[2, 1, 3]], L1: [[1]], M1: [[2]]}

rebuilt = identity(
    "If U is invertible then so are its two square factors, and its inverse is the product of theirs in "
    "the other order. They cancel against C on the left and R on the right, and what remains is W.",
    eq(C * inverse(U) * R, L * M),
    ne(det(U), 0),
    numbers=NUMBERS,
)
count = identity(
    "Count the entries to read: r columns and r rows of d entries each, with the entries of U read only "
    "once.",
    eq(d * r + r * d - r**2, r * (2 * d - r)),
)

LESSON = Lesson(
    name="cross",
    title="Low rank by a cross",
    question="In a real head W has a rank r far below d. Must we still read all d² entries?",
    idea="Read r columns and r rows, which form a cross. If the block where they meet is invertible, every "
    "other column is a combination of the r that we have, and the rows tell us which.",
    body=[
        Definitions(
            "A matrix of rank at most r is a product LM, of a d×r and an r×d matrix. We never learn L or M; "
            "they serve only the proof. Choosing r rows of W chooses a square block L₁ of L, and choosing r "
            "columns chooses a square block M₁ of M. So the columns C, the rows R and their meeting U are:",
            [C, R, U],
        ),
        rebuilt,
        count,
        "The learner does not know r in advance. It grows U by one row and column at a time, and stops when "
        "a random probe finds nothing left to explain. Another way is to take random probes and minimise "
        "the nuclear norm; that is the next lesson.",
    ],
    claim="If W has rank at most r, then r columns and r rows that meet in an invertible block determine it, "
    "from r(2d − r) entries.",
    conclusion=[rebuilt, count],
    leaves_out=[
        "How the rank and an invertible block are found.",
        "That a matrix of rank at most r is such a product LM, which is taken as the meaning of rank.",
    ],
    example=Example(
        "A 3×3 matrix of rank 1 comes back from its first column and first row: five entries out of nine.",
        eq(C * inverse(U) * R, L * M),
        NUMBERS,
        showing=[C, R, U, C * inverse(U) * R, L * M],
    ),
    false_variant=counterexample(
        "Does an invertible block suffice, without the promise about the rank? Cut a cross of one column, "
        "picked by eⱼ, and one row, picked by eᵢ, out of a matrix of rank 2. The cross comes back, and the "
        "corner outside it is wrong.",
        eq((W * e_j) * (e_i.T * W) / W_ij, W),
        ne(W_ij, 0),
        numbers={W: [[1, 2], [3, 4]], e_i: [1, 0], e_j: [1, 0]},
        showing=[(W * e_j) * (e_i.T * W) / W_ij],
    ),
    exercises=[
        Exercise(
            "For r = 1, take an entry D outside the cross, with C in its row and R in its "
            "column. The 2×2 block of U, R, C and D is invertible unless D has one particular "
            "value. Which?",
            goal=iff(ne(u * corner - row * column, 0), ne(corner, blank())),
            given=[ne(u, 0)],
            names={"U": u, "R": row, "C": column},
            answer=column * row / u,
            explanation="The value that the cross predicts. The determinant is U times the error of the "
            "prediction, so any entry that the cross gets wrong can be the next pivot.",
            slips=[
                Slip(column * u * row, "The cross predicts with the inverse of U, and not with U."),
                Slip(
                    column * row, "That is right only if U = 1. Set the determinant to zero, and solve for D."
                ),
            ],
        ),
    ],
)
