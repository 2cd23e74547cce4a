"""Why three tokens are always enough."""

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
    deduction,
    identity,
)
from exactattn.prover.terms import Function, between, both, dot, eq, exp, ne, reals

from .model import a, b, f, sigma, t, v
from .two_tokens import score

s, u, n, c1, c2 = reals("s u n c_1 c_2")
weight = Function("w({0})", (t,), exp(t) / (exp(t) + 2), opaque=True)
even = Function("even({0})", (t,), 1 - (weight(t) + weight(-t)), opaque=True)
odd = Function("odd({0})", (t,), 1 - (weight(t) - weight(-t)), opaque=True)
mirrored = Function("m({0})", (t,), c1 * weight(t) + c2 * weight(-t))

stretched = identity(
    "Stretch a by a factor s. The score and the signal both stretch with it. So a head with the score "
    "t = aᵀWb traces the curve w(st) as s varies, times s and its signal a·v.",
    eq(f(s * a + b, b, b), dot(b, v) + s * dot(a, v) * weight(s * score)),
)
split = identity(
    "Only a mirror pair, with the scores t and −t, will need care. Add and subtract its answers at s = 1 and "
    "s = −1. One result holds the sum of the two signals, and the other their difference.",
    both(
        eq(mirrored(t) + mirrored(-t), (c1 + c2) * (1 - even(t))),
        eq(mirrored(t) - mirrored(-t), (c1 - c2) * (1 - odd(t))),
    ),
)
closed = identity(
    "Put each shortfall over one denominator.",
    both(
        eq(even(t), 3 * exp(t) / ((exp(t) + 2) * (2 * exp(t) + 1))),
        eq(odd(t), (5 * exp(t) + 4) / ((exp(t) + 2) * (2 * exp(t) + 1))),
    ),
)
fading = deduction(
    "For t ≥ 0, both shortfalls are exp(−t) to within a constant factor. They fade, and never vanish.",
    both(between(1, 3 * even(t) * exp(t), 5), between(1, odd(t) * exp(t), 3)),
    t >= 0,
    using=[closed],
)
ratio = identity("Dividing exponentials subtracts their arguments.", eq(exp(u) / exp(t), exp(u - t)))
outlasts = deduction(
    "So next to the shortfalls at t, those at a larger u are small. Stretching both by s stretches u − t "
    "too, and makes these ratios as small as we like.",
    both(even(u) / even(t) <= 5 / exp(u - t), odd(u) / odd(t) <= 3 / exp(u - t)),
    between(0, t, u),
    using=[fading, fading.at({t: u}), ratio],
)
general = Coq(
    "Coq makes this an induction over any number of heads, at a probe that separates their scores.",
    "length_three_decides",
)

LESSON = Lesson(
    name="three-decides",
    title="Why three tokens are always enough",
    question="To tell more heads apart we used more copies of a token. How can three tokens be enough for a "
    "million heads?",
    idea="Keep the length, and stretch the token. Each head's attention then settles at a speed set by the "
    "size of its score, and a slow head outlasts all faster ones, so they cannot cancel it.",
    body=[
        Definitions("Against two rivals, a token that leads by t gets this weight:", [weight]),
        stretched,
        Definitions(
            "Heads whose scores have the same size settle equally fast. Let m be the answer of such a pair, "
            "with the signals c₁ and c₂. Two shortfalls measure how far it is from settling:",
            [mirrored, even, odd],
        ),
        split,
        closed,
        fading,
        Plot(
            "Both shortfalls fade as the score grows, and neither reaches zero.",
            t,
            (0, 6),
            [odd(t), even(t)],
        ),
        ratio,
        outlasts,
        "Now take a sum of heads that answers 0 to every input of up to three tokens. Divide its answer by "
        "s, add or subtract the result at −s, and let s grow. The constants must cancel among themselves, "
        "since all else fades. Of the rest, the pair with the smallest scores outlasts the others. Its even "
        "shortfall forces c₁ + c₂ = 0 and its odd shortfall c₁ − c₂ = 0, so both signals are zero. Remove "
        "the pair, and repeat. A head with the score 0 is a constant, and is the last to go.",
        general,
    ],
    claim="With three tokens, a pair of opposite scores leaves two shortfalls, one beside the sum of its "
    "signals and one beside their difference. Both fade like exp(−t), so those at a larger score fade "
    "faster.",
    conclusion=[stretched, split, fading, outlasts],
    leaves_out=[
        "The limit of a growing stretch and the induction over the heads, which are argued in words.",
    ],
    example=Example(
        "Two heads with the scores 1 and 2. After a stretch by 5, the shortfall of the first is over a "
        "hundred times that of the second.",
        even(s) > 100 * even(2 * s),
        {s: 5},
        showing=[even(1), even(2), even(s), even(2 * s)],
    ),
    false_variant=counterexample(
        "Would the same argument work with two tokens? The weight is then the sigmoid, and the argument "
        "needs the claim below: that its even shortfall is not zero. But it is zero. So nothing reveals c₁ + "
        "c₂, and a mirror pair passes for a head that averages.",
        ne(1 - (sigma(t) + sigma(-t)), 0),
        t > 0,
        numbers={t: 1},
        showing=[1 - (sigma(t) + sigma(-t)), even(t)],
    ),
    exercises=[
        Exercise(
            "What is special about two tokens? With n rivals, the weight is exp(t)/(exp(t) + n). Find the "
            "factor, in terms of n, that completes the even shortfall.",
            eq(
                1 - (exp(t) / (exp(t) + n) + exp(-t) / (exp(-t) + n)),
                blank() * exp(t) / ((exp(t) + n) * (n * exp(t) + 1)),
            ),
            names={"n": n},
            answer=n**2 - 1,
            explanation="The factor is zero for one rival, and for no larger number. So every length from 3 "
            "up has an even shortfall, and length 2 alone is blind.",
            slips=[
                Slip(3, "That is the factor for n = 2. Keep n as a letter."),
                Slip(n - 1, "That vanishes for one rival, as it should, but for n = 2 the factor is 3."),
            ],
            given=[n >= 1],
        )
    ],
)
