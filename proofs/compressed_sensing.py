"""Low rank by compressed sensing."""

from exactattn.prover.lesson import (
    Citation,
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
from exactattn.prover.terms import Function, both, dot, eq, named, reals, sqrt, term, vectors

from .model import W, p, t

q, r, s, a1, a2, b1, b2, s1, s2 = reals("q r s a_1 a_2 b_1 b_2 σ_1 σ_2")
e1, e2 = vectors("e_1 e_2")
W_11, W_12 = named("W_11", dot(e1, W * e1)), named("W_12", dot(e1, W * e2))
W_21, W_22 = named("W_21", dot(e2, W * e1)), named("W_22", dot(e2, W * e2))

squares, determinant = p**2 + q**2 + r**2 + s**2, p * s - q * r
nuclear = Function("N({0}, {1}, {2}, {3})", (p, q, r, s), sqrt(squares + 2 * abs(determinant)), opaque=True)
norm = nuclear(p, q, r, s)
fits = named("Fits", both(eq(2 * p + q, 3), eq(r + 2 * s, 3)))
paired = named("I", (2 * p + q + r + 2 * s) / 3)
ONES = {p: 1, q: 1, r: 1, s: 1}

measurement = identity(
    "A probe reads the score aᵀWb. Write it out at width 2, with the unit vectors e₁ and e₂. Each entry Wᵢⱼ "
    "is multiplied by aᵢbⱼ, the matching entry of the rank-one matrix abᵀ. Such a sum of products of "
    "entries is the inner product of two matrices, written ⟨abᵀ, W⟩.",
    eq(
        dot(a1 * e1 + a2 * e2, W * (b1 * e1 + b2 * e2)),
        a1 * b1 * W_11 + a1 * b2 * W_12 + a2 * b1 * W_21 + a2 * b2 * W_22,
    ),
)
singular = deduction(
    "N is indeed the sum of the singular values σ₁ and σ₂. Their squares add up to the squares of the "
    "entries, and their product is the size of the determinant.",
    eq(norm, s1 + s2),
    s1 >= 0,
    s2 >= 0,
    eq(s1**2 + s2**2, squares),
    eq(s1 * s2, abs(determinant)),
    numbers=ONES | {s1: 2, s2: 0},
)
circles = deduction(
    "The size of the determinant is at least the determinant, and at least its negative. Completing "
    "squares gives two lower bounds for N.",
    both(norm >= 0, norm**2 >= (p + s) ** 2 + (q - r) ** 2, norm**2 >= (q + r) ** 2 + (p - s) ** 2),
)
known = deduction(
    "Y is made of the measurements, so its inner product is the same with every matrix that fits them.",
    eq(paired, 2),
    fits,
    numbers=ONES,
)
below = deduction(
    "And Y is small enough that this inner product never exceeds N. For it is a weighted mean of p + s and "
    "q + r, and N is at least each of them.",
    both(p + s <= norm, q + r <= norm, paired <= norm),
    using=[circles],
)
attained = deduction(
    "So no matrix that fits has N below 2. The hidden matrix has exactly 2.",
    eq(nuclear(1, 1, 1, 1), 2),
)
unique = deduction(
    "To reach 2, both p + s and q + r must equal N. That leaves no room for the other squares, so q = r and "
    "p = s. Every other matrix that fits has a larger nuclear norm.",
    both(eq(p, 1), eq(q, 1), eq(r, 1), eq(s, 1)),
    fits,
    norm <= 2,
    using=[circles, known, below],
    numbers=ONES,
)

LESSON = Lesson(
    name="compressed-sensing",
    title="Low rank by compressed sensing",
    question="The cross chooses each query in the light of earlier answers. Can a W of low rank be learned "
    "from fewer than d² probes that are all chosen in advance?",
    idea="Each probe is one linear equation in W, and too few equations leave many solutions. Pick the one "
    "with the least nuclear norm, which is the sum of its singular values. The rank counts the singular "
    "values that are not zero, and their sum is a stand-in that a computer can minimise.",
    body=[
        measurement,
        Definitions("For a matrix M with the rows (p, q) and (r, s), the nuclear norm is:", [nuclear]),
        singular,
        circles,
        Definitions(
            "Hide the matrix whose four entries are all 1. It has rank 1. Take only two measurements: one "
            "with a = (1, 0) and b = (2, 1), and one with a = (0, 1) and b = (1, 2). Both read 3. A plane of "
            "matrices M fits them:",
            [fits],
        ),
        Plot(
            "The nuclear norm along one line in that plane. It has a corner at t = 0, the hidden matrix, "
            "where a singular value reaches zero.",
            t,
            (-1, 1),
            [nuclear(1 + t, 1 - 2 * t, 1 - 2 * t, 1 + t)],
        ),
        Definitions(
            "How do we check the whole plane at once? Add the two matrices abᵀ, and divide by 3. "
            "This gives Y, with the rows (2/3, 1/3) and (1/3, 2/3). It is called a dual certificate. "
            "Its inner product with M is:",
            [paired],
        ),
        known,
        below,
        attained,
        unique,
        "We chose those two probes to suit the hidden matrix. The paper draws its probes at random. A "
        "theorem of compressed sensing says that a constant times kd of them are then likely to suit a "
        "matrix of rank k. To try the method, run `exactattn recover --dim 8 --rank 1 --method nuclear`.",
        Citation(
            "In outline: let a d×d matrix W have rank k, and draw of the order of kd pairs of Gaussian "
            "vectors a and b. With high probability, the matrix of least nuclear norm that fits the numbers "
            "aᵀWb is W. See the source for the exact conditions.",
            "Cai and Zhang, ROP: Matrix recovery via rank-one projections, Annals of Statistics 43 (2015)",
        ),
    ],
    claim="At width 2, a score is the inner product of W with the rank-one matrix abᵀ. In one example, two "
    "such measurements of four unknowns leave the hidden matrix as the only fit of least nuclear norm.",
    conclusion=[measurement, attained, unique],
    leaves_out=[
        "That random probes work at every width. The steps treat one example at width 2.",
    ],
    example=Example(
        "This matrix fits both measurements too. It has rank 2, and a larger nuclear norm.",
        both(fits, norm > 2),
        {p: 2, q: -1, r: 1, s: 1},
        showing=[paired, determinant, norm],
    ),
    false_variant=counterexample(
        "Does the least nuclear norm find the matrix of rank 1 whenever only one fits? Measure the entries "
        "p = 1, q = 2 and r = 2. Rank 1 forces s = 4, as the cross would find, but s = 1 has a smaller norm. "
        "The choice of measurements matters.",
        nuclear(1, 2, 2, s) >= nuclear(1, 2, 2, 4),
        numbers={s: 1},
        showing=[nuclear(1, 2, 2, s), nuclear(1, 2, 2, 4)],
    ),
    exercises=[
        Exercise(
            "Why not use least squares? The first measurement says that 2p + q = 3. Which p makes p² + q² "
            "least? Fill it in, so that no other p and q that satisfy that equation do better.",
            blank() ** 2 + (3 - 2 * blank()) ** 2 <= p**2 + q**2,
            names={},
            answer=term("6/5"),
            explanation="The shortest solution is a multiple of (2, 1), namely (6/5, 3/5). The second row "
            "comes out as (3/5, 6/5). So least squares finds a matrix of rank 2, and not the hidden one.",
            slips=[Slip(1, "That is the hidden entry, with p² + q² = 2. Try a multiple of (2, 1).")],
            given=[eq(2 * p + q, 3)],
            numbers={p: "6/5", q: "3/5"},
        )
    ],
)
