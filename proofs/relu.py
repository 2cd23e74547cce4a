"""Learning a ReLU network from its kinks."""

from exactattn.prover.lesson import (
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
from exactattn.prover.terms import (
    Function,
    Term,
    between,
    both,
    dot,
    eq,
    maximum,
    named,
    reals,
    sign,
    vectors,
)

from .antisymmetry import A, relu, w
from .model import t, x, y

A_k, x2, z = vectors("A_k x′ z")
w_k, s, h = reals("w_k s h")
network = Function("N({0})", (x,), dot(w, relu(A.T * x)))
unit = Function("N_k({0})", (x,), w_k * maximum(dot(A_k, x), 0))


def _jump(g: Function) -> Term:
    """How much steeper g is along y at x than at x′."""
    return (g(x + y) - g(x)) - (g(x2 + y) - g(x2))


short = named("Short", both(abs(dot(A_k, y)) < abs(dot(A_k, x)), abs(dot(A_k, y)) < abs(dot(A_k, x2))))
jump = named("jump_k", _jump(unit))
J = named("J", sign(dot(A_k, x)) * w_k * A_k)
crossed, same_side = dot(A_k, x) * dot(A_k, x2) < 0, dot(A_k, x) * dot(A_k, x2) > 0
NUMBERS = {A_k: [1, -1], w_k: 2, x: [3, 1], x2: [1, 3], y: [1, 0]}
NETWORK = {A: [[1, 1], [-1, 2]], w: [2, -1]}

split = identity(
    "The network is a linear function plus one absolute value for each unit. We know the linear part, as "
    "the odd part of the last lesson. It remains to find the terms of the second sum.",
    eq(network(x), dot(A * w, x) / 2 + dot(w, abs(A.T * x)) / 2),
)
flat = deduction(
    "From a point s, a step h that is too short to reach the kink at 0 sees a straight line, of slope 1 or "
    "0.",
    eq(maximum(s + h, 0) - maximum(s, 0), h * (1 + sign(s)) / 2),
    abs(h) < abs(s),
)
slopes = [flat.at({s: dot(A_k, point), h: dot(A_k, y)}) for point in (x, x2)]
silent = deduction(
    "If x and x′ lie on the same side of the unit's kink, the unit adds nothing to the jump.",
    eq(jump, 0),
    short,
    same_side,
    using=slopes,
    numbers=NUMBERS | {x2: [4, 1]},
)
heard = deduction(
    "If they lie on opposite sides, it adds J·y. The network is the sum of its units. So across a single "
    "kink the jump of the whole network is J·y, and d choices of y give the vector J.",
    eq(jump, dot(J, y)),
    short,
    crossed,
    using=slopes,
    numbers=NUMBERS,
)
rebuilt = deduction(
    "J tells us neither the length nor the sign of the unit's column, and we need neither. With the "
    "direction in which we crossed, it gives the unit's term at every point z.",
    eq(sign(dot(J, x - x2)) * abs(dot(J, z)), w_k * abs(dot(A_k, z))),
    crossed,
    numbers=NUMBERS,
)
bump = maximum(t, 0) - 2 * maximum(t - 1, 0) + maximum(t - 2, 0)

LESSON = Lesson(
    name="relu",
    title="A ReLU network from its kinks",
    question="On a single token attention does nothing, and a Transformer is a bare ReLU network. How do we "
    "learn that network from queries?",
    idea="The network is linear except on one hyperplane for each unit, where it has a kink. Walk along a "
    "line and find the kinks. At each, the gradient jumps by a vector that gives that unit away.",
    body=[
        Definitions(
            "The network is a sum of units, one for each column of A and entry of w.", [network, unit]
        ),
        Plot(
            "A network of two units along a line: straight pieces, with a kink for each unit.",
            t,
            (-3, 3),
            [network(x + t * y)],
            NETWORK | {x: [0, 1], y: [1, 0]},
        ),
        split,
        flat,
        Definitions(
            "Take the same short step y from two points x and x′, and compare the rises. We call the "
            "difference the jump. Here it is for one unit, with what Short means, and the vector J that it "
            "will show:",
            [jump, short, J],
        ),
        silent,
        heard,
        rebuilt,
        "Units with parallel columns share a kink, and come out as one term. Finding every kink is a matter "
        "of search, which this lesson does not prove; the learner tests its result on fresh queries.",
    ],
    claim="The network is a linear function plus one term for each unit. A unit adds nothing to the jump "
    "between two points on one side of its kink, and J·y between two on opposite sides. J determines that "
    "unit's term.",
    conclusion=[split, silent, heard, rebuilt],
    leaves_out=[
        "How the kinks are found.",
        "Units with parallel columns, which share a kink.",
    ],
    example=Example(
        "Between x and x′ only the first of two units switches. The jump of the whole network is that "
        "unit's.",
        eq(_jump(network), dot(J, y)),
        NETWORK | NUMBERS,
        showing=[network(x + y) - network(x), network(x2 + y) - network(x2), J],
    ),
    false_variant=counterexample(
        "These three units add up to zero near both ends of a stretch. May we skip the stretch as free of "
        "kinks? No: kinks of opposite sign can cancel, and make a bump that neither end sees.",
        eq(bump, 0),
        between(-1, t, 3),
        numbers={t: 1},
        showing=[bump],
    ),
    exercises=[
        Exercise(
            "Replace the column of a unit by its negative. By how much does the unit change? "
            "Answer without a maximum.",
            goal=eq(unit(x) - w_k * maximum(dot(-A_k, x), 0), blank()),
            names={"w_k": w_k, "A_k": A_k, "x": x},
            answer=w_k * dot(A_k, x),
            explanation="It changes by a linear function only. So the sign of a column need not be "
            "recovered: two extra units can carry whatever linear part is left over.",
            slips=[
                Slip(
                    w_k * abs(dot(A_k, x)), "That is the sum of the two units. Their difference has no kink."
                ),
                Slip(
                    0,
                    "The two units have their kink in the same place, but are active on opposite "
                    "sides of it.",
                ),
            ],
        ),
    ],
)
