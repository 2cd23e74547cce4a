"""Why a few answers pin down every rival with as many heads, however large its entries."""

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
from exactattn.prover.terms import Function, between, both, either, eq, increasing, named, ne, reals

n, eta, r, K, B, lam = reals("n η r K B λ")
c1, c2, z1, z2, k1, k2, y1, y2 = reals("c_1 c_2 z_1 z_2 c′_1 c′_2 z′_1 z′_2")
p0, p1, p2, p3, x, e = reals("p_0 p_1 p_2 p_3 x e")
s1, s2, s3, t1, t2, t3 = reals("s_1 s_2 s_3 t_1 t_2 t_3")

ours = Function("g({0})", (n,), c1 * z1 / (z1 + n) + c2 * z2 / (z2 + n))
theirs = Function("g′({0})", (n,), k1 * y1 / (y1 + n) + k2 * y2 / (y2 + n))
clearing = Function("P({0})", (n,), (y1 + n) * (y2 + n) * (z2 + n), opaque=True)
misfit = Function("e({0})", (n,), theirs(n) - ours(n), opaque=True)
third = Function("D({0}, {1}, {2}, {3})", (p0, p1, p2, p3), p3 - 3 * p2 + 3 * p1 - p0)
quadratic = Function("q({0})", (n,), p0 + p1 * n + p2 * n**2)
cleared = [clearing(k) * misfit(k) for k in range(4)]
remainder = named("R", 6 * c1 * (z2 - z1) * (y1 - z1) * (y2 - z1) / ((z1 + 1) * (z1 + 2) * (z1 + 3)))
positive = named("Positive", both(z1 > 0, z2 > 0, y1 > 0, y2 > 0))
near = named("Near", both(*(abs(misfit(k)) <= eta for k in range(4))))
NUMBERS = {c1: 3, c2: -1, z1: 1, z2: 2, k1: 3, k2: -1, y1: "11/10", y2: 2, eta: 1}

kills = identity(
    "The third difference of a quadratic is zero, whatever its coefficients.",
    eq(third(*map(quadratic, range(4))), 0),
)
isolates = identity(
    "P clears every denominator but z₁ + n, so three of the four fractions become quadratics, and vanish. "
    "The rival's signals have dropped out. What is left measures how far its odds are from z₁.",
    eq(third(*cleared), remainder),
    positive,
    numbers=NUMBERS,
)
grows = deduction(
    "For n from 0 to 3, P is not negative, and is largest at 3.",
    both(*(between(0, clearing(k), clearing(3)) for k in range(4))),
    positive,
    numbers=NUMBERS,
)
product = deduction(
    "A factor x of at most some bound B, times a small e, is small.",
    abs(x * e) <= B * eta,
    between(0, x, B),
    abs(e) <= eta,
)
adds_up = deduction(
    "The sizes of the coefficients in D, which are 1, 3, 3 and 1, add up to 8. So if no term exceeds B in "
    "size, their third difference is at most 8B.",
    abs(third(p0, p1, p2, p3)) <= 8 * B,
    *(abs(p) <= B for p in (p0, p1, p2, p3)),
)
key = deduction(
    "This is the key inequality. Divide it by (z′₁ + 3)(z′₂ + 3), and the right side no longer depends on "
    "the rival: the product of the two |z′ − z₁|/(z′ + 3) is at most a known number times η.",
    abs(remainder) <= 8 * (clearing(3) * eta),
    positive,
    near,
    using=[
        isolates,
        grows,
        *(product.at({x: clearing(k), e: misfit(k), B: clearing(3)}) for k in range(4)),
        adds_up.at({**dict(zip((p0, p1, p2, p3), cleared, strict=True)), B: clearing(3) * eta}),
    ],
    numbers=NUMBERS,
)
far = deduction(
    "Odds that are r or more from z₁ give a factor that is not small, even if they are huge. This is why "
    "nothing needs to bound the rival.",
    abs(y1 - z1) / (y1 + 3) >= r / (z1 + r + 3),
    y1 > 0,
    z1 > 0,
    r > 0,
    abs(y1 - z1) >= r,
)
one_small = deduction(
    "Call the rival's two factors s₁ and s₂, and that lower bound K. If η is so small that their product is "
    "below K², one of them is below K: some z′ is near z₁.",
    either(s1 < K, s2 < K),
    K > 0,
    s1 * s2 < K**2,
)
pair_off = deduction(
    "The same holds for z₂. One z′ cannot be near both, so the heads pair off.",
    either(both(abs(y1 - z1) < r, abs(y2 - z2) < r), both(abs(y2 - z1) < r, abs(y1 - z2) < r)),
    z2 - z1 >= 3 * r,
    either(abs(y1 - z1) < r, abs(y2 - z1) < r),
    either(abs(y1 - z2) < r, abs(y2 - z2) < r),
    numbers={z1: 1, z2: 4, y1: 1, y2: 4, r: 1},
)
linear = deduction(
    "Now the other factor, s₂, is at least K. Step 6 bounds the product by Bη, for a known B. So the "
    "partner's factor s₁ shrinks in proportion to η.",
    s1 <= B * eta / K,
    K > 0,
    s1 >= 0,
    s2 >= K,
    s1 * s2 <= B * eta,
)
signals = deduction(
    "The signals follow by the same trick, with a first difference. Here it is with the odds equal; the "
    "checker adds their small errors to η.",
    eq((z2 + 1) * misfit(1) - z2 * misfit(0), (k1 - c1) * (z1 - z2) / (z1 + 1)),
    positive,
    eq(y1, z1),
    eq(y2, z2),
    numbers=NUMBERS | {y1: 1},
)
line = deduction(
    "Each probe could pair the heads in its own way. Say that our heads score s₁ and s₂ at one probe, and t₁ "
    "and t₂ at another. Scores are linear in a, so ask a third probe between the two. A rival's head that "
    "changed partners on the way would score there what neither of ours does. The third lies a share λ of "
    "the way.",
    both(*(ne((1 - lam) * s1 + lam * t2, (1 - lam) * s + lam * t) for s, t in ((s1, t1), (s2, t2)))),
    increasing(0, lam, 1),
    ne(s1, s2),
    ne(t1, t2),
    numbers={lam: "1/3", s1: 0, s2: 1, t1: 0, t2: 1},
)

LESSON = Lesson(
    name="many-heads-certificate",
    title="A certificate for many heads",
    question="A learner hands us two heads that fit some answers. Could two quite different heads, perhaps "
    "with enormous entries, fit them too?",
    idea="Subtract the two models' answers, and clear all denominators but one. A finite difference then "
    "removes everything except a product that is small only if the rival has a head like ours.",
    body=[
        Definitions(
            "As in the last lesson, a probe with n copies of b shows signals c and odds z. Our model "
            "gives g, a rival gives g′, and e is the misfit.",
            [ours, theirs, misfit],
        ),
        Definitions(
            "All odds are positive. Suppose that the rival fits to within η for n = 0, 1, 2 and 3.",
            [positive, near],
        ),
        Definitions(
            "The tool is the third difference D of four numbers. Try it on a quadratic q.", [third, quadratic]
        ),
        kills,
        Definitions(
            "To single out our first head, multiply the misfit by P. What then remains will be R.",
            [clearing, remainder],
        ),
        isolates,
        grows,
        product,
        adds_up,
        key,
        far,
        one_small,
        pair_off,
        linear,
        signals,
        line,
        "With one pairing at d independent a and d independent b, two inverse matrices bound every entry of "
        "each v and W. For H heads the difference has order 2H − 1. This lesson proves neither; the checker "
        "of `exactattn certify --heads` computes the constants for each certificate.",
    ],
    claim="If a rival with two heads fits four answers at a probe to within η, then a product of its "
    "distances from our first odds is at most a multiple of η, and odds that are far away give a factor that "
    "is not small. If each of our odds has one of the rival's near it, they pair off. A head that changed "
    "partners between two probes would show at a third.",
    conclusion=[key, far, pair_off, line],
    leaves_out=[
        "More than two heads.",
        "How small η must be, and the bounds on the entries. The checker computes those for each "
        "certificate.",
    ],
    example=Example(
        "A rival whose odds are off by a tenth leaves a remainder, and the four misfits show it.",
        eq(third(*cleared), remainder),
        {symbol: value for symbol, value in NUMBERS.items() if symbol != eta},
        showing=[*(misfit(k) for k in range(4)), remainder],
    ),
    false_variant=counterexample(
        "Why not always take the midpoint as the third probe? With three heads −W, 0 and W, a rival's head "
        "could go from the first to the third, and halfway it would look just like the second.",
        ne((s1 + t3) / 2, (s2 + t2) / 2),
        increasing(s1, s2, s3),
        increasing(t1, t2, t3),
        numbers={s1: -1, s2: 0, s3: 1, t1: -1, t2: 0, t3: 1},
        showing=[(s1 + t3) / 2, (s2 + t2) / 2],
    ),
    exercises=[
        Exercise(
            "Do the same for one head against one: multiply the misfit by z′₁ + n, and take "
            "the first difference. The rival's signal drops out. What is left?",
            goal=eq((y1 + 1) * misfit(1) - y1 * misfit(0), blank()),
            given=[positive, eq(c2, 0), eq(k2, 0)],
            names={"c_1": c1, "z_1": z1, "y_1": y1},
            answer=c1 * (y1 - z1) / (z1 + 1),
            explanation="The rival's term becomes a constant, whose difference is zero. What is left is "
            "in proportion to z′₁ − z₁.",
            numbers=NUMBERS | {c2: 0, k2: 0},
            slips=[
                Slip(
                    c1 * (z1 - y1) / (z1 + 1),
                    "The misfit is the rival's answer less ours, so our head enters with a minus.",
                )
            ],
        ),
    ],
)
