"""Two stacked layers at width 1, from the series of their answers."""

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
from exactattn.prover.terms import HALF, Function, both, eq, exp, named, ne, reals

from .model import sigma, t

A, V, W, v, x, y, w, eps, delta = reals("A V W v x y w ε δ")
A2, V2, W2, v2 = reals("A′ V′ W′ v′")

head = Function("head({0}, {1}, {2})", (w, x, y), x + sigma(w * (y - x) * y) * (y - x))
on_one = Function("F({0})", (x,), v * (x + V * x))
on_two = Function("G({0}, {1})", (x, y), v * head(W, x + V * x, y + V * head(A, x, y)))
rest = Function("r({0})", (t,), sigma(t) - HALF - t / 4)

P1 = Function("P_1({0}, {1})", (v, V), v * (1 + V))
P2 = Function("P_2({0}, {1})", (v, V), v * (2 + 3 * V) / 4)
P3 = Function("P_3({0}, {1}, {2})", (v, V, W), v * W * V * (2 + V) ** 2 / 32)
P4 = Function("P_4({0}, {1}, {2}, {3})", (v, V, W, A), v * (4 * V * A + W * (2 + V) ** 3) / 32)
g = named("g", 1 + V * sigma(A * eps**2))

MEMBER = {A: 1, V: 2, W: -1, v: 3}
BOTH = MEMBER | {A2: 1, V2: 2, W2: -1, v2: 3}
SAME = [
    eq(P1(v2, V2), P1(v, V)),
    eq(P2(v2, V2), P2(v, V)),
    eq(P3(v2, V2, W2), P3(v, V, W)),
    eq(P4(v2, V2, W2, A2), P4(v, V, W, A)),
]

inverse = identity("The exponentials of t and −t are reciprocals.", eq(exp(t) * exp(-t), 1))
nearly_linear = deduction(
    "Both lie above their tangents at 0, and that squeezes the sigmoid: near 0 it is a straight line, up to "
    "a rest of the size of t².",
    abs(rest(t)) <= t**2 / 4,
    abs(t) <= HALF,
    using=[inverse],
    numbers={t: "1/4"},
)
alone = identity(
    "Now ask about tiny tokens. A lone token ε shows the polynomial P₁.", eq(on_one(eps), eps * P1(v, V))
)
early = identity(
    "On [ε; 0] the first layer's score is 0, and the second's is of the size of ε². So the answer is a "
    "series in ε, whose rest is of the size of ε⁵ or less.",
    eq(
        on_two(eps, 0),
        eps * P2(v, V) + eps**3 * P3(v, V, W) + eps * v * (2 + V) * rest(W * V * (2 + V) * eps**2 / 4) / 2,
    ),
)
late = identity(
    "On [0; ε] the first layer attends too, and A appears. Since g is within about ε² of 1 + V/2, each term "
    "of the rest is again of the size of ε⁵.",
    eq(
        on_two(0, eps),
        eps * v * (2 + V) / 4
        + eps**3 * P4(v, V, W, A)
        + eps * v * (V * rest(A * eps**2) / 2 + g * rest(W * (eps * g) ** 2))
        + eps**3 * v * W * (g**3 - (1 + V / 2) ** 3) / 4,
    ),
)
value = identity(
    "Eliminate. A sum of the first two polynomials leaves v alone.", eq(3 * P1(v, V) - 4 * P2(v, V), v)
)
robust = deduction(
    "The answers give each polynomial only to within some δ. The multipliers 3 and 4 say what that costs: "
    "a rival, written with primes, has nearly the same v. Every line of a certificate is a step like this.",
    abs(v2 - v) <= 7 * delta,
    abs(P1(v2, V2) - P1(v, V)) <= delta,
    abs(P2(v2, V2) - P2(v, V)) <= delta,
    using=[value, value.at({v: v2, V: V2})],
    numbers=BOTH | {delta: "1/10"},
)
first_two = deduction(
    "To keep the algebra short, let δ be 0 from here on. With v known and not zero, P₁ gives V.",
    both(eq(v2, v), eq(V2, V)),
    *SAME[:2],
    ne(v, 0),
    using=[value, value.at({v: v2, V: V2})],
    numbers=BOTH,
)
unique = deduction(
    "Then P₃ gives W, unless V is 0 or −2, and P₄ gives A. One member is left.",
    both(eq(v2, v), eq(V2, V), eq(W2, W), eq(A2, A)),
    *SAME,
    ne(v * V * (2 + V), 0),
    using=[first_two],
    numbers=BOTH,
)

LESSON = Lesson(
    name="stacked",
    title="Two layers, from their series",
    question="Behind a second layer, no logit undoes the softmax of the first. Can queries still single out "
    "all the parameters?",
    idea="On tiny tokens, attention is nearly uniform. An answer is then a power series whose coefficients "
    "are polynomials in the parameters, and polynomial equations can be solved by elimination.",
    body=[
        Definitions(
            "Tokens are numbers. On two tokens x and y, a head with the score parameter w mixes the two by a "
            "sigmoid. The first layer is causal, has the score parameter A, and adds V times its head to "
            "each token. The second has W, and its output is multiplied by v. F is the answer on one token, "
            "and G on two.",
            [head, on_one, on_two],
        ),
        Definitions("Write r for what a straight line leaves of the sigmoid.", [rest]),
        inverse,
        nearly_linear,
        Definitions("Four polynomials will appear, and one abbreviation.", [P1, P2, P3, P4, g]),
        alone,
        early,
        late,
        "Suppose that no parameter is larger than a known bound. Then the rests are at most a known multiple "
        "of ε⁵, and the answers at ε and 2ε are two linear equations for the coefficients of ε and ε³. A "
        "smaller ε gives the four polynomials as precisely as we like.",
        value,
        robust,
        first_two,
        unique,
        "At a larger width the polynomials have hundreds of terms, and a program finds the multipliers. The "
        "checker only multiplies out, and adds up the errors.",
    ],
    claim="At width 1, three tiny inputs have series with the coefficients P₁ to P₄. If v·V·(2 + V) is not "
    "zero, no other member has the same four.",
    conclusion=[nearly_linear, alone, early, late, unique],
    leaves_out=[
        "That the rests are of the size of ε⁵, which is argued in words.",
        "Widths other than 1. A certificate covers those.",
    ],
    example=Example(
        "Take A = 1, V = 2, W = −1 and v = 3. The polynomials are 9, 6, −3 and −21/4, and 3·9 − 4·6 is v.",
        both(eq(P1(v, V), 9), eq(P2(v, V), 6), eq(P3(v, V, W), -3), eq(4 * P4(v, V, W, A), -21)),
        MEMBER,
        showing=[P1(v, V), P2(v, V), P3(v, V, W), P4(v, V, W, A)],
    ),
    false_variant=counterexample(
        "Do the four polynomials always determine A? Not if V = 0. The first layer then adds nothing, so no "
        "answer depends on A.",
        eq(A2, A),
        *SAME,
        numbers=BOTH | {V: 0, V2: 0, A2: 5},
        showing=[P4(v, V, W, A), P4(v2, V2, W2, A2)],
    ),
    exercises=[
        Exercise(
            "Which sum of P₁ and P₂ leaves the product v·V alone?",
            eq(v * V, blank()),
            names={"P_1": P1(v, V), "P_2": P2(v, V)},
            answer=4 * P2(v, V) - 2 * P1(v, V),
            explanation="4P₂ is 2v + 3vV, and 2P₁ is 2v + 2vV. So an error of δ in each costs 6δ in vV.",
            slips=[Slip(3 * P1(v, V) - 4 * P2(v, V), "That sum cancels vV. Cancel v instead.")],
        )
    ],
)
