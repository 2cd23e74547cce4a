"""From enclosures to exact fractions."""

from exactattn.prover.lesson import (
    Example,
    Exercise,
    Lesson,
    Slip,
    blank,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import between, both, either, eq, integers, reals

from .model import p, sigma, t

m, n, q, r, k = integers("m n q r k")
low, high, Q, gap, s, u = reals("ℓ h Q g s u")
small = [between(1, q, Q), between(1, r, Q)]
inside = [between(low, m / q, high), between(low, n / r, high)]
NUMBERS = {m: 2, q: 3, n: 4, r: 6, Q: 10, low: "0.666", high: "0.667"}

enclosure = deduction(
    "The sigmoid is increasing. So bounds on the attention weight are bounds on the score t, and more digits "
    "of the answer give tighter bounds. Checking them takes exp and no logarithm.",
    between(low, t, high),
    between(sigma(low), sigma(t), sigma(high)),
)
difference = identity(
    "Now take two fractions, with whole numbers m, n, q and r, and put them over one denominator.",
    eq(m / q - n / r, (m * r - n * q) / (q * r)),
    *small,
    numbers=NUMBERS,
)
whole = deduction(
    "The numerator is a whole number k, and those cannot be small without being zero.",
    either(eq(k, 0), abs(k) >= 1),
)
quotient = deduction(
    "A numerator g of size at least 1, over two factors s and u of at most Q, cannot be very small.",
    abs(gap / (s * u)) >= 1 / Q**2,
    abs(gap) >= 1,
    between(1, s, Q),
    between(1, u, Q),
)
apart = deduction(
    "So fractions with small denominators keep their distance.",
    either(eq(m / q, n / r), abs(m / q - n / r) >= 1 / Q**2),
    *small,
    using=[difference, whole.at({k: m * r - n * q}), quotient.at({gap: m * r - n * q, s: q, u: r})],
    numbers=NUMBERS,
)
unique = deduction(
    "An interval narrower than that distance has room for only one of them.",
    eq(m / q, n / r),
    *small,
    *inside,
    high - low < 1 / Q**2,
    using=[apart],
    numbers=NUMBERS,
)

LESSON = Lesson(
    name="exact-fractions",
    title="From enclosures to exact fractions",
    question="The answer to a probe is usually irrational, and a computer sees only finitely many of its "
    "digits. How can the recovered W be exact?",
    idea="Finitely many digits trap each entry in an interval from ℓ to h. If we are promised that the entry "
    "is a fraction with a denominator of at most Q, a narrow enough interval leaves one candidate.",
    body=[
        enclosure,
        difference,
        whole,
        quotient,
        apart,
        unique,
        "The promise matters. No number of digits can show that an entry is a fraction at all, so a "
        "certificate, the file that records a proof of the result, states Q among its assumptions.",
    ],
    claim="Bounds on an attention weight enclose its score, and an enclosure narrower than 1/Q² holds at "
    "most one fraction with a denominator of at most Q.",
    conclusion=[enclosure, unique],
    leaves_out=[
        "How the fraction in an interval is found, by continued fractions.",
    ],
    example=Example(
        "The attention weight p is known to four digits, give or take u = 0.0001. That traps the score "
        "between ℓ and h, where 2/3 is the only fraction with a denominator of at most 10.",
        both(sigma(low) <= p - u, p + u <= sigma(high), between(low, m / q, high), high - low < 1 / Q**2),
        {p: "0.6608", u: "0.0001", low: "0.665", high: "0.668", m: 2, q: 3, Q: 10},
        showing=[sigma(low), sigma(high), high - low, 1 / Q**2],
    ),
    false_variant=counterexample(
        "Fractions with the same denominator are 1/Q apart, so that width may seem enough. Fractions with "
        "different denominators come much closer.",
        eq(m / q, n / r),
        *small,
        *inside,
        high - low < 1 / Q,
        numbers={m: 1, q: 10, n: 1, r: 9, Q: 10, low: "1/10", high: "1/9"},
        showing=[m / q, n / r, high - low],
    ),
    exercises=[
        Exercise(
            "Could a cleverer argument allow much wider intervals? Find the distance between "
            "these two neighbours, as one fraction.",
            goal=eq(1 / (Q - 1) - 1 / Q, 1 / blank()),
            given=[Q >= 2],
            names={"Q": Q},
            answer=Q * (Q - 1),
            explanation="No. These two neighbours are only slightly more than 1/Q² apart.",
            slips=[
                Slip(
                    Q**2,
                    "1/Q² is the lower bound of the lesson. Put the two fractions over one "
                    "denominator to get the exact distance.",
                ),
                Slip(1 / (Q * (Q - 1)), "That is the distance itself. The blank takes its denominator."),
            ],
        ),
    ],
)
