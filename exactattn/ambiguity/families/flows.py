"""Following a field in closed form: a shift or shear, a scaling, or a turn."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from flint import fmpq, fmpq_mat, fmpq_poly

from exactattn.ambiguity.families.charts import Charts
from exactattn.ambiguity.families.fields import Field
from exactattn.families.design import Point

AMOUNT = sympy.Dummy()  # how far to go
_MOST_WEIGHT = 64  # of a scaling; more is a sign of a wrong guess


def _applied(matrix: fmpq_mat, charts: Charts, parameters: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The matrix times the parameters' coordinates, with a 1 appended to those."""
    coordinates = [charts[i].coordinate(x, sympy) if i in charts else x for i, x in enumerate(parameters)]
    return [
        sympy.Add(
            *(
                sympy.Rational(int(x.p), int(x.q)) * y
                for x, y in zip(row, [*coordinates, 1], strict=True)
                if x
            )
        )
        for row in matrix.tolist()[:-1]
    ]


def velocity(field: Field, charts: Charts, parameters: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """How fast the field moves each parameter."""
    speeds = enumerate(_applied(field, charts, parameters))
    return [x * charts[i].stretch(parameters[i], sympy) if i in charts else x for i, x in speeds]


@dataclass(frozen=True)
class Flow:
    """y ↦ Σ factor(AMOUNT)·matrix·y, on the coordinates y with a 1 appended. `steps` are amounts to try."""

    terms: Sequence[tuple[sympy.Expr, fmpq_mat]]
    steps: Sequence[sympy.Expr]
    letters: str  # for the amount, in order of preference
    positive: bool = False  # the amount is a factor, and must be above 0
    charts: Charts = dataclasses.field(default_factory=dict)

    def after(self, step: sympy.Expr, theta: Point) -> list[sympy.Expr]:
        return [x.xreplace({AMOUNT: step}) for x in self.formulas([sympy.Rational(x) for x in theta])]

    def formulas(self, parameters: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        """What each parameter becomes."""
        parts = [
            [factor * x for x in _applied(matrix, self.charts, parameters)] for factor, matrix in self.terms
        ]
        moved = [sympy.Add(*terms) for terms in zip(*parts, strict=True)]
        return [self.charts[i].parameter(x) if i in self.charts else x for i, x in enumerate(moved)]


def _shear(field: Field, order: int, time: sympy.Expr, within: fmpq_mat) -> list[tuple[sympy.Expr, fmpq_mat]]:
    """The series of exp(time·field) on a subspace where it ends."""
    return [(time**k / math.factorial(k), field**k * within) for k in range(order)]


def _scaling(field: Field, rates: list[fmpq], order: int) -> Flow | None:
    """Each eigenspace grows by a whole power of one factor. What is left shifts by the factor's logarithm."""
    identity = rest = field**0
    unit = fmpq(math.gcd(*(int(x.p) for x in rates)), math.lcm(*(int(x.q) for x in rates)))
    terms = []
    for rate in rates:
        projector = (field / rate) ** order
        for other in (other for other in rates if other != rate):
            projector = projector * (field - other * identity) / (rate - other)
        terms.append((AMOUNT ** int((rate / unit).p), projector))
        rest = rest - projector
    terms += _shear(field / unit, order, sympy.log(AMOUNT), rest)
    steps = [sympy.Integer(2), sympy.Rational(9, 8)]
    return Flow(terms, steps, "srλ", positive=True) if max(map(abs, rates)) <= _MOST_WEIGHT * unit else None


def flow_of(field: Field) -> Flow | None:
    """None if it is of no kind that has a short closed form."""
    minimal, identity = field.minpoly(), field**0
    order = next(k for k, x in enumerate(minimal.coeffs()) if x)  # of the root 0, which every field has
    if order == minimal.degree():
        steps = [sympy.Integer(1), sympy.Rational(1, 8), sympy.Rational(-1, 8)]
        return Flow(_shear(field, order, AMOUNT, identity), steps, "trτ")
    simple = [factor for factor, power in minimal.factor()[1] if power == factor.degree() == 1 and factor[0]]
    if order + len(simple) == minimal.degree():
        return _scaling(field, [-factor[0] / factor[1] for factor in simple], order)
    if minimal == fmpq_poly([0, 1, 0, 1]):  # field³ = −field, as for a turn by a right angle
        plane = -field * field
        terms = [(sympy.S.One, identity - plane), (sympy.cos(AMOUNT), plane), (sympy.sin(AMOUNT), field)]
        return Flow(terms, [sympy.acos(sympy.Rational(3, 5))], "trτ")
    return None
