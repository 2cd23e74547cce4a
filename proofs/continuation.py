"""Many heads from exact answers: interpolate once, then follow each head."""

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
from exactattn.prover.terms import Function, both, dot, eq, exp, iff, increasing, log, named, ne, reals

from .model import W, W_ij, a, b, e_i, e_j, v, v_i
from .two_tokens import score

n, eps, d, H = reals("n ε d H")
c1, c2, z1, z2, y1, y2, S, P, s1, s2 = reals("c_1 c_2 z_1 z_2 z′_1 z′_2 S P s_1 s_2")
t1, t2, c, z = reals("t_1 t_2 c z")

share, rival = named("E_1", exp(dot(a + b, W * b))), named("E_2", exp(dot(b, W * b)))
copies = Function(
    "f_n({0}, {1})", (a, b), (share * dot(a + b, v) + n * rival * dot(b, v)) / (share + n * rival)
)
odds = Function("z({0}, {1})", (a, b), exp(score))
rest = Function("r({0})", (n,), c1 * z1 / (z1 + n) + c2 * z2 / (z2 + n))
moved = Function("r′({0})", (n,), c1 * y1 / (y1 + n) + c2 * y2 / (y2 + n))
cleared = Function("g({0})", (n,), (n**2 + S * n + P) * rest(n))
bend = Function("bend({0})", (n,), cleared(n) - 2 * cleared(n + 1) + cleared(n + 2), opaque=True)
miss = Function(
    "m({0}, {1})", (c, z), 2 * c * z * (z**2 - S * z + P) / ((z + 1) * (z + 2) * (z + 3)), opaque=True
)
miss1, miss2 = miss(c1, z1), miss(c2, z2)
distinct = named("Distinct", both(increasing(0, z1, z2), ne(c1, 0), ne(c2, 0)))
roots = both(eq(S, z1 + z2), eq(P, z1 * z2))
NUMBERS = {c1: 3, c2: -1, z1: 1, z2: 2, S: 3, P: 2}

fraction = identity(
    "Each copy of b is one more rival for the first token. As a function of n, the head is a simple "
    "fraction, with a pole that gives its score away.",
    eq(copies(a, b), dot(b, v) + dot(a, v) * odds(a, b) / (odds(a, b) + n)),
    n >= 1,
)
split = identity(
    "The four answers for n = 1, 2, 3 and 4 give two bends. Each is a sum of one remainder for each head.",
    both(eq(bend(1), miss1 + miss2), eq(bend(2), miss1 * (z1 + 1) / (z1 + 4) + miss2 * (z2 + 1) / (z2 + 4))),
    distinct,
    numbers=NUMBERS,
)
independent = deduction(
    "Call the two remainders s₁ and s₂. Distinct odds mix them in different proportions, so they cannot "
    "cancel in both sums.",
    iff(
        both(eq(s1 + s2, 0), eq(s1 * (z1 + 1) / (z1 + 4) + s2 * (z2 + 1) / (z2 + 4), 0)),
        both(eq(s1, 0), eq(s2, 0)),
    ),
    increasing(0, z1, z2),
)
root = deduction(
    "A remainder is zero only where the quadratic has a root at the head's pole.",
    iff(eq(miss(c, z), 0), eq(z**2 - S * z + P, 0)),
    z > 0,
    ne(c, 0),
)
poles = deduction(
    "So asking for no bend makes two linear equations in S and P with exactly one solution, the sum and "
    "product of the odds. The odds then come from a known quadratic.",
    iff(both(eq(bend(1), 0), eq(bend(2), 0)), roots),
    distinct,
    using=[split, independent.at({s1: miss1, s2: miss2}), root.at({c: c1, z: z1}), root.at({c: c2, z: z2})],
    numbers=NUMBERS,
)
signals = identity(
    "With the odds known, the signals follow. This combination of two answers drops the second head, and "
    "leaves c₁ times a known number that is not zero. The same works for c₂.",
    eq((z2 + 2) * rest(2) - (z2 + 1) * rest(1), c1 * z1 * (z1 - z2) / ((z1 + 1) * (z1 + 2))),
    distinct,
    numbers=NUMBERS,
)
matched = deduction(
    "Interpolation gives the heads in no particular order, and we must know which is which from one probe to "
    "the next. So move a or b by a tiny step ε. If the scores t₁ and t₂ change at rates s₁ and s₂, a small "
    "enough step keeps their order.",
    exp(t1 + eps * s1) < exp(t2 + eps * s2),
    abs(eps * (s1 - s2)) < t2 - t1,
)
cheaper = deduction(
    "Moving b leaves the signals as they are, so only the two odds are unknown. Among odds in the right "
    "order, two answers now suffice: any odds z′ that give the same answers r′ are the true ones.",
    both(eq(y1, z1), eq(y2, z2)),
    distinct,
    increasing(0, y1, y2),
    eq(moved(1), rest(1)),
    eq(moved(2), rest(2)),
    numbers=NUMBERS | {y1: 1, y2: 2},
)
entries = identity(
    "Once each head can be followed, its parameters are differences. These are exact however small ε is, "
    "because a signal is linear and a score is bilinear.",
    both(
        eq(dot(a + eps * e_i, v) - dot(a, v), eps * v_i),
        eq(
            log(odds(a + eps * e_i, b + eps * e_j) / odds(a + eps * e_i, b))
            - log(odds(a, b + eps * e_j) / odds(a, b)),
            eps**2 * W_ij,
        ),
    ),
)
count = identity(
    "By linearity, d independent a and d independent b are enough. For H heads, one query gives the constant "
    "term, each a costs 2H queries at the first b, and H at each other b. That is one more than the number "
    "of parameters.",
    eq(1 + 2 * H * d + H * d * (d - 1), H * (d**2 + d) + 1),
)

LESSON = Lesson(
    name="continuation",
    title="Many heads from exact answers",
    question="With several heads, a probe returns a sum of sigmoids, and no logit undoes a sum. How do we "
    "separate the heads?",
    idea="Repeat the token b, and watch the answer change with the number of copies. That separates the "
    "heads at one probe. Then move the probe so little that we never lose track of which head is which.",
    body=[
        Definitions(
            "Here is one head on a + b followed by n copies of b, and the odds z of its probe.",
            [share, rival, copies, odds],
        ),
        fraction,
        Coq("Coq proves this for a list with n copies in it.", "many_copies_give_fraction"),
        Definitions(
            "We work through two heads, with signals c₁ and c₂ and odds z₁ and z₂. The single token b gives "
            "the part that does not depend on n. Subtract it, and r is left. A random probe makes the heads "
            "distinct.",
            [rest, distinct],
        ),
        Definitions(
            "Try to clear the denominators with a quadratic in n, whose coefficients are S and P. The right "
            "one makes g a straight line, which has no bend. A wrong one leaves a remainder m for each head.",
            [cleared, bend, miss],
        ),
        split,
        independent,
        root,
        poles,
        signals,
        matched,
        Definitions("Suppose that other odds could explain the answers.", [moved]),
        cheaper,
        entries,
        count,
        "For more than two heads the learner does the same with larger systems, and solves them by Newton's "
        "method. This lesson does not prove that case; the next shows how the result is certified.",
    ],
    claim="For two distinct heads, four answers determine the sum and the product of the odds, and then the "
    "signals. A small enough step keeps the order of the odds, and among odds in that order two answers "
    "suffice. Differences of signals and of scores give the entries of v and W.",
    conclusion=[fraction, poles, signals, matched, cheaper, entries],
    leaves_out=[
        "More than two heads, where the equations are larger and are solved by Newton's method.",
        "That a random probe makes the heads distinct.",
    ],
    example=Example(
        "With the right S and P, the four values of g lie on a line. The quadratic then has the roots −1 "
        "and −2.",
        both(eq(bend(1), 0), eq(bend(2), 0)),
        NUMBERS,
        showing=[*(rest(k) for k in range(1, 5)), *(cleared(k) for k in range(1, 5))],
    ),
    false_variant=counterexample(
        "Why the tiny steps, if two answers fix two unknowns? Because after a long step the odds may have "
        "changed order, and then there can be a second solution.",
        both(eq(y1, z1), eq(y2, z2)),
        distinct,
        eq(moved(1), rest(1)),
        eq(moved(2), rest(2)),
        numbers={c1: 3, c2: -14, z1: 1, z2: 2, y1: 8, y2: 3},
        showing=[rest(1), moved(1), rest(2), moved(2)],
    ),
    exercises=[
        Exercise(
            "If the two heads happen to have the same odds, the answers look like those of "
            "one head. With which signal?",
            goal=eq(rest(n), blank() * z1 / (z1 + n)),
            given=[eq(z1, z2), z1 > 0, n >= 1],
            names={"c_1": c1, "c_2": c2},
            answer=c1 + c2,
            explanation="The two signals add up. That is why the probe is random, and why heads that "
            "share W come out merged.",
            slips=[Slip((c1 + c2) / 2, "A model is the sum of its heads, and not their mean.")],
        ),
    ],
)
