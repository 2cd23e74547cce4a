"""Why vector answers separate heads."""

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
from exactattn.prover.terms import (
    Function,
    Term,
    both,
    dot,
    eq,
    exp,
    increasing,
    matrices,
    named,
    ne,
    reals,
    vectors,
)

from .logit import in_range, undoes
from .model import W1, W2, W, a, b, f_with, logit, p, sigma, t, x, y

M, M1, M2 = matrices("M M_1 M_2")
z, u1, u2 = vectors("z u_1 u_2")
(q,) = reals("q")

_first, _last = exp(dot(x, W * y)), exp(dot(y, W * y))
vector_head = Function(
    "F([{0}; {1}]; {2}, {3})", (x, y, W, M), (_first * (M * x) + _last * (M * y)) / (_first + _last)
)
reduced = named("Y", vector_head(a + b, b, W1, M1) + vector_head(a + b, b, W2, M2) - (M1 + M2) * b)
score1, score2 = dot(a, W1 * b), dot(a, W2 * b)
deaf, signal = eq(dot(z, M2 * a), 0), ne(dot(z, M1 * a), 0)
upright = named("n", u1 - dot(u1, u2) / dot(u2, u2) * u2)
mixture = named("Y′", p * u1 + q * u2)

HEADS = {W1: [[0, 1], [0, 0]], W2: [[0, -2], [1, 0]], M1: [[2, 0], [1, 0]], M2: [[1, 1], [1, 1]]}
PROBE = HEADS | {a: [1, 0], b: [0, 1]}
NUMBERS = PROBE | {z: [1, -1]}
DIRECTIONS = {u1: [2, 1], u2: [1, 1]}


def _sharing(first: Term, second: Term) -> Term:
    return vector_head(a + b, b, W, first) + vector_head(a + b, b, W, second)


scalar = identity(
    "Look at that vector along any direction z. What we see is a head of the old kind, with v = Mᵀz. So a "
    "vector answer is many scalar answers with the same weights, and we may choose z after we have asked.",
    eq(dot(z, vector_head(x, y, W, M)), f_with(W, M.T * z, x, y)),
)
mixed = identity(
    "Each head adds its own vector, times its own weight. As b changes the weights do, but the two vectors "
    "stay. A scalar answer would give one equation for the two weights. This gives d equations.",
    eq(reduced, sigma(score1) * (M1 * a) + sigma(score2) * (M2 * a)),
)
along = identity(
    "Look at it along z. If z is at right angles to the second head's vector, that head drops out, whatever "
    "its weight.",
    eq(dot(z, reduced), sigma(score1) * dot(z, M1 * a) + sigma(score2) * dot(z, M2 * a)),
)
readable = deduction(
    "If the first head's vector still shows, divide by it and take the logit, as for a single head. Another "
    "z reads the second head's score from the same answer.",
    eq(logit(dot(z, reduced) / dot(z, M1 * a)), score1),
    deaf,
    signal,
    using=[along, undoes.at({t: score1})],
    numbers=NUMBERS,
)
exists = deduction(
    "Two vectors are independent exactly when this inequality of Cauchy and Schwarz is strict. Then z = n "
    "silences the second head, and not the first.",
    both(eq(dot(upright, u2), 0), dot(upright, u1) > 0),
    dot(u2, u2) > 0,
    dot(u1, u2) ** 2 < dot(u1, u1) * dot(u2, u2),
    numbers=DIRECTIONS,
)
strip = deduction(
    "But the learner is not told the two vectors. The answers show them. A weight lies between 0 and 1, so "
    "for every b the answer stays in a strip that runs along the second head's vector.",
    increasing(0, dot(z, reduced), dot(z, M1 * a)),
    deaf,
    dot(z, M1 * a) > 0,
    using=[along, in_range.at({t: score1})],
    numbers=NUMBERS,
)

LESSON = Lesson(
    name="vector-answers",
    title="Vector answers separate heads",
    question="A real layer answers with a vector, and not with one number. Why does that make its heads "
    "easier to pull apart?",
    idea="Each head writes in a direction of its own. A sum of numbers forgets its terms, but a sum of "
    "independent vectors does not.",
    body=[
        Definitions(
            "Give a head a d×d matrix M in the place of v, so that the value of a token x is the vector Mx. "
            "On two tokens it answers:",
            [vector_head],
        ),
        scalar,
        Definitions(
            "Probe a layer of two heads, and subtract its answer to the single token b:",
            [reduced],
        ),
        mixed,
        along,
        readable,
        Definitions(
            "Is there such a z? Write u₁ and u₂ for the heads' vectors M₁a and M₂a, and take from u₁ its "
            "part along u₂:",
            [upright],
        ),
        exists,
        strip,
        "Here is the rest, in words that are not checked. The other head gives a second strip, and the two "
        "cross in a parallelogram with the sides u₁ and u₂. If W₁ᵀa and W₂ᵀa are independent, b can set the "
        "two scores as it likes. Then the answers fill the parallelogram, and its corners give u₁ and u₂. "
        "With H heads whose vectors are independent, one answer holds H weights in the same way.",
    ],
    claim="If the vectors M₁a and M₂a of two heads are known and independent, some direction z silences the "
    "second head, and the logit reads the first head's score aᵀW₁b from one probe and one single token.",
    conclusion=[readable, exists],
    leaves_out=[
        "How the heads' vectors are found, which is argued in words.",
        "More than two heads.",
    ],
    example=Example(
        "The heads' vectors are not at right angles. Still z sees only the first, and reads its score of 1.",
        readable.claim,
        NUMBERS,
        showing=[M1 * a, M2 * a, dot(z, reduced), score1],
    ),
    false_variant=counterexample(
        "Do vector answers also tell apart two heads that share W? No. Their weights always move together, "
        "so the parallelogram shrinks to its diagonal. Move any M from one head to the other. Their vectors "
        "change, and the answer does not.",
        eq((M1 + M) * a, M1 * a),
        eq(_sharing(M1 + M, M2 - M), _sharing(M1, M2)),
        numbers={W: PROBE[W1], M: [[1, 0], [0, 1]]} | {known: PROBE[known] for known in (M1, M2, a, b)},
        showing=[M1 * a, M2 * a, (M1 + M) * a, (M2 - M) * a],
    ),
    exercises=[
        Exercise(
            "An answer is Y′ = pu₁ + qu₂, and you have read the first weight p. Find the second weight q.",
            goal=eq(q, blank()),
            given=[dot(u2, u2) > 0],
            names={"Y": mixture, "p": p, "u_1": u1, "u_2": u2},
            answer=dot(mixture - p * u1, u2) / dot(u2, u2),
            explanation="Take the first head's share away. What is left is qu₂, and its dot product with u₂ "
            "is q times u₂·u₂.",
            numbers=DIRECTIONS | {p: "1/2", q: "1/4"},
            slips=[
                Slip(
                    dot(mixture, u2) / dot(u2, u2),
                    "That is right only if u₁ and u₂ are at right angles. Take the first head away first.",
                ),
                Slip(dot(mixture - p * u1, u2), "The vector u₂ need not have length 1."),
                Slip(1 - p, "Each head has a softmax of its own, so the two weights need not add up to 1."),
            ],
        )
    ],
)
