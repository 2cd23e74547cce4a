"""Many heads from float64 answers: saturate all the heads but one."""

import math

from exactattn.prover.lesson import (
    Definitions,
    Example,
    Exercise,
    Lesson,
    Plot,
    Slip,
    blank,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import Function, both, cos, dot, eq, exp, named, ne, reals, sign, sin, term

from . import two_tokens
from .model import W1, W2, W, a, b, e_i, e_j, f_with, logit, sigma, t, v, v1, v2, x, y
from .two_tokens import score

L, lam, theta, g = reals("L λ θ g")
t1, t2 = named("t_1", dot(a, W1 * b)), named("t_2", dot(a, W2 * b))
switch = Function("on({0})", (t,), (1 + sign(t)) / 2)
rest = Function("r({0})", (a,), f_with(W1, v1, a + b, b) + f_with(W2, v2, a + b, b) - dot(b, v1 + v2))
gradient = named("G", switch(t1) * v1 + switch(t2) * v2)
alone = named("p_1", (rest(a) - switch(t2) * dot(a, v2)) / dot(a, v1))
MODEL = {W1: [[1, 1], [0, -1]], v1: [1, 2], W2: [[0, 1], [1, 2]], v2: [1, -2], b: [0, 1]}
NUMBERS = MODEL | {a: [5, 4], L: 13}
on_circle = lam * (cos(theta) * e_i + sin(theta) * e_j)

saturation = deduction(
    "Far from a tie, at a score of size L or more, a sigmoid is a switch, up to an error that falls "
    "exponentially. At L = 40 the error is too small for float64 to hold beside 1.",
    abs(sigma(t) - switch(t)) <= exp(-L),
    both(L > 0, abs(t) >= L),
    using=[two_tokens.symmetry],
)
leak = deduction(
    "A saturated head with the signal g is therefore all on or all off, but for a small leak.",
    abs(sigma(t) * g - switch(t) * g) <= exp(-L) * abs(g),
    both(L > 0, abs(t) >= L),
    using=[saturation],
)
total = identity(
    "Each head adds its own sigmoid.", eq(rest(a), sigma(t1) * dot(a, v1) + sigma(t2) * dot(a, v2))
)
leaks = [leak.at({t: t1, g: dot(a, v1)}), leak.at({t: t2, g: dot(a, v2)})]
sector = deduction(
    "Where both heads are saturated, the answer is linear in a, with the gradient G. The hyperplanes on "
    "which a score is zero cut the space into sectors. Crossing one switches one head, so G changes by that "
    "head's v, up to sign.",
    abs(rest(a) - dot(a, gradient)) <= exp(-L) * abs(dot(a, v1)) + exp(-L) * abs(dot(a, v2)),
    L > 0,
    abs(t1) >= L,
    abs(t2) >= L,
    using=[total, *leaks],
    numbers=MODEL | {a: [5, 0], L: 5},
)
isolated = deduction(
    "Bisection finds a jump. Stand on it, far from the other hyperplane: head 2 is still saturated, and "
    "subtracting it leaves the weight of head 1. The logit then reads its score, as for a single head.",
    abs(alone - sigma(t1)) <= exp(-L) * abs(dot(a, v2) / dot(a, v1)),
    both(L > 0, abs(t2) >= L),
    ne(dot(a, v1), 0),
    using=[total, leaks[1]],
    numbers=NUMBERS,
)
steps = deduction(
    "To read W without falling off the jump, step by x and y in directions that alone leave the score as it "
    "is. The long a then drops out of the change, which is xᵀWy.",
    eq(dot(a + x, W * (b + y)) - score, dot(x, W * y)),
    eq(dot(x, W * b), 0),
    eq(dot(a, W * y), 0),
    numbers={W: [[1, 0], [0, 1]], a: [1, 0], b: [1, 0], x: [0, 1], y: [0, 1]},
)

LESSON = Lesson(
    name="isolation",
    title="Many heads from float64 answers",
    question="Interpolation needs far more digits than float64 has. Can we separate the heads with sixteen?",
    idea="Make the a of a probe very long. Nearly every head then gives the first token all of its attention "
    "or none, and is easy to subtract. Only a head whose score is close to zero stays undecided, and we can "
    "study it alone.",
    body=[
        Definitions("A switch is 1 for a positive score and 0 for a negative one.", [switch]),
        saturation,
        leak,
        Definitions(
            "Fix b, and subtract the answer to b alone from the answer to a probe. What is left is r. We "
            "write out two heads, with the scores t₁ and t₂; each further head adds one more term, and one "
            "more leak.",
            [rest, t1, t2, gradient],
        ),
        total,
        sector,
        Plot(
            "A long a, here of length λ = 100, turns through half a circle. The answer is smooth but for one "
            "jump for each head, since a half circle crosses each hyperplane once.",
            theta,
            (0, math.pi),
            [named("r(a)/λ", rest(on_circle) / lam)],
            MODEL | {lam: 100, e_i: [1, 0], e_j: [0, 1]},
        ),
        Definitions(
            "Near the jump of head 1, estimate its weight as if head 2 were exactly a switch.", [alone]
        ),
        isolated,
        steps,
        "The method needs d ≥ 2, tokens of any length, and no two W parallel, since parallel heads jump "
        "together. The search for the jumps and the effect of rounding are not proved here; the learner "
        "tests its result on fresh queries.",
    ],
    claim="For two heads: where both scores are at least L in size, a probe's answer is linear in a, and "
    "where the second is, the answer gives the first head's weight. Both hold up to an error proportional to "
    "exp(−L). Steps that alone keep a score change it together by xᵀWy.",
    conclusion=[sector, isolated, steps],
    leaves_out=[
        "More than two heads.",
        "The search for the jumps, and the effect of rounding.",
    ],
    example=Example(
        "Head 2 has the score 13 and head 1 the score 1. Even this mild saturation gives that 1 to five "
        "digits.",
        abs(logit(alone) - t1) < term("1/100000"),
        MODEL | {a: [5, 4]},
        showing=[t1, t2, alone, sigma(t1), logit(alone) - t1],
    ),
    false_variant=counterexample(
        "Does a long enough a saturate every head? Not on the head's own hyperplane, where the score stays "
        "zero at any length. The whole method lives there.",
        abs(dot(lam * a, W * b)) >= 40,
        lam >= 1000000,
        numbers={W: MODEL[W1], a: [1, 1], b: [0, 1], lam: 1000000},
        showing=[W * b, dot(lam * a, W * b)],
    ),
    exercises=[
        Exercise(
            "A jump gives v only up to sign. Show that probes cannot settle the sign: by how "
            "much do the heads (W, v) and (−W, −v) differ on a probe?",
            goal=eq(f_with(W, v, a + b, b) - f_with(-W, -v, a + b, b), blank()),
            names={"a": a, "b": b, "v": v},
            answer=dot(a + 2 * b, v),
            explanation="They differ by a linear function, which other heads could make up for. As in the "
            "lesson on length 3, it takes a third token to tell.",
            slips=[
                Slip(
                    dot(a, v),
                    "The sigmoids do add up to 1. But each answer also has the term b·v, and those do "
                    "not cancel.",
                ),
                Slip(0, "Negating W swaps the two weights, and does not negate them."),
            ],
        ),
    ],
)
