"""Two queries suffice for bounded fractions."""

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
from exactattn.prover.terms import HALF, both, dot, eq, integers, named, ne, reals, vectors

from . import exact_fractions, logit
from .logit import read
from .model import W, a, b, f, v

m, n = integers("m n")
eps, B, p, q, r, s = reals("ε B p q r s")
e1, e2 = units = vectors("e_1 e_2")
v_1, v_2 = (named(f"v_{i}", dot(e, v)) for i, e in enumerate(units, 1))
W_11, W_12, W_21, W_22 = (
    named(f"W_{i + 1}{j + 1}", dot(units[i], W * units[j])) for i in range(2) for j in range(2)
)
fine, finer = named("x", e1 + eps * e2), named("y", e1 + eps**2 * e2)
small = [B >= 1, eps > 0, 4 * B * eps < 1]
HEAD = {W: [[1, 2], [0, -1]], v: [2, 1], e1: [1, 0], e2: [0, 1], eps: "1/10"}
NUMBERS = {m: 1, n: 1, r: 3, s: 3, B: 2, eps: "1/10"}

first = identity(
    "The first query is the single token x. Its answer has the entries of v for digits.",
    eq(f(fine), v_1 + eps * v_2),
)
spread = identity(
    "In the score of the probe [x + y; y], each entry of W meets a different power of ε.",
    eq(dot(fine, W * finer), W_11 + eps * (W_21 + eps * (W_12 + eps * W_22))),
)
second = deduction(
    "That probe is the second query. Once the first answer has given us v, the logit reads the score as "
    "before, if the signal x·v is not zero.",
    eq(read(fine, finer), spread.claim.args[1]),
    ne(dot(fine, v), 0),
    using=[logit.reading.at({a: fine, b: finer}), spread],
    numbers=HEAD,
)
tail = deduction(
    "Both numbers have the form m + εr: a whole first digit m, and a rest r of the same form. Working "
    "outwards from the last digit, no rest is ever larger than 2B.",
    abs(m + eps * r) <= 2 * B,
    *small,
    abs(m) <= B,
    abs(r) <= 2 * B,
    numbers=NUMBERS,
)
slight = deduction(
    "So the rest moves the number by less than one half. Rounding to the nearest whole number gives m.",
    abs(eps * r) < HALF,
    *small,
    abs(r) <= 2 * B,
    numbers=NUMBERS,
)
peel = deduction(
    "Take a second such number, with the digit n and the rest s. The two are equal only if their first "
    "digits are, and their rests too. Subtract the digit, divide by ε, and repeat: every digit comes out.",
    both(eq(m, n), eq(r, s)),
    *small,
    abs(r) <= 2 * B,
    abs(s) <= 2 * B,
    eq(m + eps * r, n + eps * s),
    using=[slight, slight.at({r: s}), exact_fractions.whole.at({exact_fractions.k: m - n})],
    numbers=NUMBERS,
)
signal = deduction(
    "In particular such a number is zero only if all its digits are. The signal x·v is the first answer, "
    "so it is not zero unless v is.",
    both(eq(m, 0), eq(r, 0)),
    *small,
    abs(r) <= 2 * B,
    eq(m + eps * r, 0),
    using=[peel.at({n: 0, s: 0})],
    numbers=NUMBERS | {m: 0, r: 0},
)

LESSON = Lesson(
    name="two-queries",
    title="Two queries suffice for bounded fractions",
    question="The count of d² + d let the entries be any real numbers. What if we are promised that they are "
    "small whole numbers, or fractions with small denominators?",
    idea="One number can hold many small ones, as 3.14 holds 3, 1 and 4. Choose tokens that lay the entries "
    "out as digits, with a small ε in the place of 1/10. Digits may be negative.",
    body=[
        Definitions(
            "Suppose that the entries of W and v are whole numbers of size at most B. We write the case "
            "d = 2, with the unit vectors e₁ and e₂. At width d, the entries of x are 1, ε, ε² and so on, "
            "and those of y are their d-th powers.",
            [fine, finer],
        ),
        first,
        spread,
        second,
        tail,
        slight,
        peel,
        signal,
        "For fractions with denominators up to Q, multiply both numbers by a common denominator L, such as "
        "the product 1 × 2 × ⋯ × Q. The digits are then whole again, and the bound on them is LB.",
        "Nothing comes free. The last entry of W shows only at the power d² − 1 of ε, so the second answer "
        "needs at least (d² − 1) log₂(1/ε) bits. The cost has moved from the number of answers into their "
        "length, and the 53 bits of an ordinary float are soon used up.",
    ],
    claim="At width 2, one answer has the entries of v as its digits, and the score read from a second has "
    "those of W. If digits are whole numbers of size at most B, and 4Bε < 1, they can be peeled off in only "
    "one way.",
    conclusion=[first, second, tail, peel, signal],
    leaves_out=[
        "Widths other than 2, and entries that are fractions. Both are argued in words.",
        "That steps 4 and 6 can be repeated for every digit.",
    ],
    example=Example(
        "Take ε = 1/10. The answer 2.1 gives v. The score 1.019 rounds to 1 and leaves the rest 0.19. That "
        "rounds to 0 and leaves 1.9, which rounds to 2 and leaves −1. So W is 1, 0, 2, −1, column by column.",
        both(eq(10 * f(fine), 21), eq(1000 * read(fine, finer), 1019)),
        HEAD,
        showing=[fine, finer, f(fine), f(fine + finer, finer), read(fine, finer)],
    ),
    false_variant=counterexample(
        "Is it enough that the entries are whole numbers? Not without a bound, known before we choose ε. A "
        "large digit carries into its neighbour.",
        eq(m, n),
        eq(m + eps * r, n + eps * s),
        numbers={m: 1, r: 0, n: 0, s: 10, eps: "1/10"},
        showing=[m + eps * r, n + eps * s],
    ),
    exercises=[
        Exercise(
            "Why does the trick fail for real entries, even bounded ones? Let v = (p, q), and add a tiny s "
            "to q. What must be added to p, so that the first answer stays the same?",
            eq((p + blank()) + eps * (q + s), p + eps * q),
            names={"eps": eps, "s": s},
            answer=-(eps * s),
            explanation="A whole line of real v gives this answer, as the count of unknowns said it must. "
            "The promise helps because only one point of that line has small whole entries.",
            slips=[
                Slip(-s, "The second entry counts only ε times as much as the first."),
                Slip(eps * s, "The two changes must cancel, so their signs differ."),
            ],
        )
    ],
)
