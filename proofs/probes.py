"""The probes determine W, zeros in v included."""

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
from exactattn.prover.terms import both, dot, either, eq, named, ne, reals

from .logit import read, reading
from .model import W, W_ij, a, b, e_i, e_j, e_p, v, v_i, v_p

(s,) = reals("s")
W_pj = named("W_pj", dot(e_p, W * e_j))
a_i = named("a_i", e_i + s * e_p)
rule = either(both(ne(v_i, 0), eq(s, 0)), both(eq(v_i, 0), eq(s, 1)))
NUMBERS = {W: [[1, 2], [5, -1]], v: [3, 0], e_i: [0, 1], e_j: [1, 0], e_p: [1, 0], s: 1}

signal = deduction(
    "Borrow only where it is needed. Then every direction has a signal: its own, or the pivot's.",
    ne(dot(a_i, v), 0),
    ne(v_p, 0),
    rule,
    numbers=NUMBERS,
)
mixture = identity(
    "The price is that the score mixes two entries of column j.", eq(dot(a_i, W * e_j), W_ij + s * W_pj)
)
recovery = deduction(
    "The pivot's own row never borrows, so it is read directly and can be subtracted. Each entry of W "
    "costs one probe, as the pivot's readings are shared.",
    eq(W_ij, read(a_i, e_j) - s * read(e_p, e_j)),
    ne(v_p, 0),
    rule,
    using=[signal, mixture, reading.at({a: a_i, b: e_j}), reading.at({a: e_p, b: e_j})],
    numbers=NUMBERS,
)

LESSON = Lesson(
    name="probes",
    title="The probes determine W",
    question="The probe with a = eᵢ and b = eⱼ reads one entry of W, unless vᵢ is zero. How do we read "
    "the rows where it is?",
    idea="Pick one place p where v is not zero, and call it the pivot. A row with no signal of its own "
    "borrows the pivot's, and we subtract the pivot's row afterwards.",
    body=[
        Definitions(
            "Row i is probed along aᵢ, where the number s says how much it borrows from the pivot p.",
            [W_ij, W_pj, a_i],
        ),
        signal,
        mixture,
        recovery,
        Coq("Coq proves the whole procedure, as a program that sees only the answers.", "probes_recover"),
        Coq(
            "Our learner also borrows where vᵢ is merely small, with the sign that makes the signals add up. "
            "`exactattn prove --dim D` checks its code, and this theorem covers its mathematics.",
            "probes_recover_with_any_shifts",
        ),
    ],
    claim="If the pivot's entry of v is not zero, each entry of W is the reading of one probe, less a "
    "reading of the pivot's row if its own row borrows.",
    conclusion=[recovery],
    leaves_out=[
        "That the same procedure serves all d² entries with d² + d queries in all. The steps are about one "
        "entry.",
    ],
    example=Example(
        "Here v₂ is zero, so row 2 borrows from row 1. We read the entry in row 2, column 1.",
        eq(read(a_i, e_j) - s * read(e_p, e_j), 5),
        NUMBERS,
        showing=[a_i, dot(a_i, v), read(a_i, e_j), read(e_p, e_j), W_ij],
    ),
    false_variant=counterexample(
        "Why not borrow in every row, and save the case distinction? Because two signals can cancel.",
        ne(dot(e_i + e_p, v), 0),
        ne(v_p, 0),
        numbers={v: [3, -3], e_i: [0, 1], e_p: [1, 0]},
        showing=[v_i, v_p, dot(e_i + e_p, v)],
    ),
    exercises=[
        Exercise(
            "Let s be 1 or −1, whichever makes s times vₚ agree in sign with vᵢ. How strong "
            "is the signal then?",
            goal=eq(abs(dot(a_i, v)), blank()),
            given=[eq(abs(s), 1), s * v_p * v_i >= 0],
            names={"v_i": v_i, "v_p": v_p},
            answer=abs(v_i) + abs(v_p),
            explanation="The two signals add up, so it is at least as strong as the pivot's. That is why "
            "the learner takes the largest entry of v for its pivot.",
            numbers=NUMBERS | {v: [3, -1], s: -1},
            slips=[
                Slip(
                    abs(v_i + v_p),
                    "That is the signal for s = 1. If the two entries differ in sign, then s is −1.",
                ),
                Slip(v_i + v_p, "The entries may be negative, and a strength never is. Use abs(...)."),
            ],
        ),
    ],
)
