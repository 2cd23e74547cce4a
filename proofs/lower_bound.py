"""Why d² + d queries are needed."""

from exactattn.prover.lesson import (
    Citation,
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
from exactattn.prover.terms import Term, both, dot, eq, matrices, named, ne, vectors

from .model import SMALL, W1, W2, W, X, a, b, e_N, f_with, head, sigma, t, v, x, y
from .two_tokens import score

D, E = matrices("D E")
e1, e2 = vectors("e_1 e_2")
UNITS = {e1: [1, 0], e2: [0, 1]}
mended = named("D′", D - dot(a, D * b) / dot(a, E * b) * E)
rescaled = named("v′", head(X, W1, v) / head(X, W2, v) * v)


def _same_answer(first: Term, second: Term) -> Term:
    return eq(f_with(W + D, v, first + second, second), f_with(W, v, first + second, second))


trade = identity(
    "Start with a single query X, of any length. The answer is linear in v. So if the head (W₁, v) fits it, "
    "we can put almost any W₂ in the place of W₁, and stretch v to make up for the change.",
    eq(head(X, W2, rescaled), head(X, W1, v)),
    ne(head(X, W2, v), 0),
    numbers={W1: SMALL[W], W2: [[0, 0], [0, 0]], v: SMALL[v], X: [[1, 0], [0, 1]], e_N: [0, 1]},
)
moved = identity(
    "Now suppose that v is known, and move W a distance t in the direction of a matrix D. Any two tokens "
    "can be written as a + b and b, and their answer feels the move only through the number aᵀDb.",
    eq(f_with(W + t * D, v, a + b, b), dot(b, v) + sigma(score + t * dot(a, D * b)) * dot(a, v)),
)
unseen = deduction(
    "If that number is zero, we say that the probe misses D. Then a whole line of heads gives one answer.",
    eq(f_with(W + t * D, v, a + b, b), f_with(W, v, a + b, b)),
    eq(dot(a, D * b), 0),
    using=[moved, moved.at({D: 0 * D})],
    numbers=SMALL | {D: [[1, 0], [0, 1]], a: [1, 0], b: [0, 1]},
)
eliminated = deduction(
    "The new probe misses D′. So does each earlier probe [x + y; y], since it missed both D and E.",
    both(eq(dot(a, mended * b), 0), eq(dot(x, mended * y), 0)),
    ne(dot(a, E * b), 0),
    eq(dot(x, D * y), 0),
    eq(dot(x, E * y), 0),
    numbers={D: [[0, 2], [0, 1]], E: [[0, 1], [0, 0]], a: [1, 0], b: [0, 1], x: [1, 0], y: [1, 0]},
)

LESSON = Lesson(
    name="lower-bound",
    title="Why d² + d queries are needed",
    question="We learned a head from d² + d queries. If its entries may be any real numbers, could "
    "cleverer queries do it with fewer?",
    idea="A head has d² + d unknowns, and an answer is one equation. Picture the directions in which it "
    "can still move without changing any answer so far. Each query removes at most one of them.",
    body=[
        Coq(
            "Every unknown matters: if v is not zero, no other head gives the same answers to all queries.",
            "single_head_unique",
        ),
        Definitions(
            "Write f(X; W, v) for the answer to the tokens in the rows of X. Given two matrices W₁ and W₂, "
            "stretch v by the ratio of their answers:",
            [rescaled],
        ),
        trade,
        moved,
        unseen,
        Definitions(
            "Keep a basis of the directions that all probes so far have missed. At first it has d² members. "
            "If a new probe misses them all, keep them all. Otherwise it sees some member E. Give up E, and "
            "mend each other member D, as in Gaussian elimination:",
            [mended],
        ),
        eliminated,
        "Subtracting multiples of E keeps the other members independent. So after fewer than d² probes, "
        "however they were chosen, a direction is left. A longer query is not one linear equation in W, "
        "so in general elimination gives way to a theorem of calculus.",
        Citation(
            "Let g be a smooth function on a smooth surface of dimension k. Near a point where the "
            "derivative of g along the surface is not zero, the points with the same value of g form a "
            "smooth surface of dimension k − 1.",
            "the implicit function theorem; Rudin, Principles of Mathematical Analysis",
        ),
        "Here is the whole argument, in words that are not checked. The heads with v ≠ 0 have dimension "
        "d² + d, and the answer to a query is a smooth function of the head. An opponent keeps a connected "
        "surface of heads that fit all answers so far. If the next answer is constant on it, nothing is "
        "lost. If not, the opponent answers as at a point where the derivative is not zero, and loses one "
        "dimension. After fewer than d² + d queries a curve of heads still fits, so the learner must guess.",
    ],
    claim="A probe cannot see a move of W in a direction D with aᵀDb = 0. If a probe sees a direction E, "
    "subtracting a multiple of E from D hides D from it, and from every probe that missed both.",
    conclusion=[unseen, eliminated],
    leaves_out=[
        "The bound d² + d itself. The steps are those of the count, and the count is argued in words.",
    ],
    example=Example(
        "At width 2, three probes that each mix several entries of W. All three miss this D.",
        both(_same_answer(e1, e1 + e2), _same_answer(e2, e1 + e2), _same_answer(e1 + e2, e1)),
        SMALL | UNITS | {D: [[1, -1], [-1, 1]]},
        showing=[dot(e1, D * (e1 + e2)), dot(e2, D * (e1 + e2)), dot(e1 + e2, D * e1)],
    ),
    false_variant=counterexample(
        "If d² probes are needed, will any d² different ones do? No. These four at width 2 all have a "
        "signal, but the fourth score follows from the other three, and a direction is still missed.",
        eq(W + D, W),
        _same_answer(e1, e1 + e2),
        _same_answer(e2, e1 + e2),
        _same_answer(e1 + e2, e1),
        _same_answer(e1 + e2, e2),
        numbers=SMALL | UNITS | {D: [[1, -1], [-1, 1]]},
        showing=[W + D],
    ),
    exercises=[
        Exercise(
            "A learner only ever asks probes with a = b. It can then learn no more than a symmetric matrix "
            "that gives the same scores as W. Write that matrix, using W and its transpose.",
            both(eq(dot(a, blank(W) * a), dot(a, W * a)), eq(blank(W).T, blank(W))),
            names={"W": W},
            answer=(W + W.T) / 2,
            explanation="The number aᵀWa is its own transpose, aᵀWᵀa, so it is also the mean of the two. "
            "Such probes miss every direction with Dᵀ = −D, however many we ask.",
            slips=[
                Slip(W + W.T, "That is symmetric, but it counts each score twice."),
                Slip(W.T, "That gives the right scores, but it is symmetric only if W is."),
                Slip(W, "W need not be symmetric. Its transpose gives the same aᵀWa, so combine the two."),
            ],
        )
    ],
)
