"""Learning from the sign of the output alone."""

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
from exactattn.prover.terms import Function, both, dot, eq, iff, increasing, reals

from . import one_token
from .logit import undoes
from .model import SMALL, W, X, a, b, e_i, e_p, f, head, logit, sigma, t, v, v_i, v_p, x
from .two_tokens import score

c, lam, k, rho, low, high = reals("c λ k ρ ℓ h")
output = Function("y({0})", (lam,), c + f(lam * a + b, b))
balanced = Function("z({0})", (lam,), f(lam * a + b / lam, b / lam))
level = Function("level({0})", (lam,), -((c + dot(b, v)) / (lam * dot(a, v))))
opposed = both(c + dot(b, v) < 0, dot(a, v) > 0)
NUMBERS = SMALL | {a: [1, 0], b: [0, -1], c: 0, lam: 1, low: "1.6", high: "1.7"}

scaling = deduction(
    "Multiplying v and c by a positive number k changes no label, on any input. So labels can give them only "
    "up to that factor.",
    iff(k * c + head(X, W, k * v) > 0, c + head(X, W, v) > 0),
    k > 0,
)
ratios = deduction(
    "That much they do give. Take c = 0 and a pivot p with a positive label, negating eₚ if need be. One "
    "token then compares a ratio of entries with any number ρ we like, and bisection on ρ finds the ratio.",
    iff(f(e_i - rho * e_p) > 0, v_i / v_p > rho),
    v_p > 0,
    using=[one_token.alone.at({x: e_i - rho * e_p})],
)
stretched = identity(
    "The formula for a probe splits the output into a fixed part and a part that λ controls.",
    eq(output(lam), c + dot(b, v) + sigma(lam * score) * lam * dot(a, v)),
)
flip = deduction(
    "Choose a and b so that the two parts pull in opposite directions. The label then says whether the "
    "weight is above the level. That level is a ratio, so the unknown factor in v and c cancels from it.",
    both(
        iff(output(lam) > 0, sigma(lam * score) > level(lam)),
        iff(eq(output(lam), 0), eq(sigma(lam * score), level(lam))),
    ),
    opposed,
    lam > 0,
    using=[stretched],
    numbers=NUMBERS,
)
reading = deduction(
    "Between two values of λ with different labels, bisection closes in on a point where the output is zero. "
    "There the weight equals the level, and the logit gives the score.",
    eq(score, logit(level(lam)) / lam),
    opposed,
    lam > 0,
    eq(output(lam), 0),
    using=[flip, undoes.at({t: lam * score})],
    numbers=NUMBERS | {W: [[1, 0], [0, 1]], lam: "2/3"},
)
steady = identity(
    "Shrinking b as we stretch a keeps the score fixed, so that λ leaves the sigmoid.",
    eq(lam * balanced(lam), dot(b, v) + lam**2 * sigma(score) * dot(a, v)),
    lam > 0,
)
bracket = deduction(
    "The right side grows with λ, so if b·v is negative the label flips exactly once. Any two labels on "
    "either side of the flip, at λ = ℓ and λ = h, enclose the weight, and each further label can halve the "
    "range of λ.",
    both(
        -(dot(b, v) / (high**2 * dot(a, v))) < sigma(score),
        sigma(score) <= -(dot(b, v) / (low**2 * dot(a, v))),
    ),
    dot(a, v) > 0,
    increasing(0, low, high),
    both(balanced(low) <= 0, balanced(high) > 0),
    using=[steady.at({lam: low}), steady.at({lam: high})],
    numbers=NUMBERS,
)

LESSON = Lesson(
    name="labels",
    title="Learning from labels alone",
    question="A classifier adds a constant c to the head and tells us only whether the sum is positive. Can "
    "we still learn W, at one bit a query?",
    idea="There is one output whose value a label does reveal: zero, where the label flips. Stretch a probe "
    "until it flips, and we have an equation.",
    body=[
        scaling,
        ratios,
        Definitions("For W, stretch the a of a probe by a factor λ, and call the output y.", [output]),
        stretched,
        Definitions("The output is zero when the weight has reached this level:", [level]),
        flip,
        reading,
        Definitions("That probe may flip twice, or never. When c is zero there is a better one:", [balanced]),
        steady,
        bracket,
    ],
    claim="Scaling v and c by a positive number changes no label, and for c = 0 one label compares a ratio "
    "of entries of v with any number. The point where a stretched probe's label flips gives aᵀWb exactly, "
    "and for c = 0 two labels around it enclose the weight.",
    conclusion=[scaling, ratios, reading, bracket],
    leaves_out=[
        "The ratios of the entries of v when c is not zero.",
        "That a flip exists, and that bisection converges to it.",
    ],
    example=Example(
        "The label flips between ℓ and h. That encloses the weight, and with it the score −2.",
        both(balanced(low) <= 0, balanced(high) > 0, bracket.claim),
        {symbol: NUMBERS[symbol] for symbol in (W, v, a, b, low, high)},
        showing=[balanced(low), balanced(high), *bracket.claim.args[0].args, bracket.claim.args[1].args[1]],
    ),
    false_variant=counterexample(
        "Surely stretching a alone only raises the output? Not when the score is negative: the weight then "
        "falls faster than λ grows, and the label flips back.",
        output(high) > 0,
        opposed,
        increasing(0, low, high),
        output(low) > 0,
        numbers={W: [[0, 1], [0, 0]], v: [8, 1], c: 0, a: [1, 0], b: [0, -1], low: 1, high: 4},
        showing=[score, output(low), output(high)],
    ),
    exercises=[
        Exercise(
            "Suppose that a·v is positive. Whatever W is, the output then stays above a floor "
            "for every λ > 0. Find the highest such floor. When does it rule out a flip?",
            goal=output(lam) > blank(),
            given=[dot(a, v) > 0, lam > 0],
            names={"c": c, "a": a, "b": b, "v": v},
            answer=c + dot(b, v),
            explanation="The weight is positive, so stretching only adds to the fixed part, and adds "
            "little when λ is small. If the fixed part is positive too, there is no flip to "
            "find.",
            using=[stretched],
            numbers=NUMBERS,
            slips=[
                Slip(dot(b, v), "The classifier adds c, which may be negative."),
                Slip(
                    c + dot(a + b, v),
                    "That gives the first token all the weight. The floor is where it adds nothing.",
                ),
            ],
        ),
    ],
)
