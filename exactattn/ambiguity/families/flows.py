"""Following a field in closed form: a shift or shear, a scaling, or a turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from flint import fmpq, fmpq_mat, fmpq_poly

from exactattn.ambiguity.families.design import Point
from exactattn.ambiguity.families.fields import Field
from exactattn.numbers.scalars import to_fraction

AMOUNT = sympy.Dummy()  # how far to go
_MOST_WEIGHT = 64  # of a scaling; more is a sign of a wrong guess


@dataclass(frozen=True)
class Flow:
    """θ ↦ Σ factor(AMOUNT)·matrix·θ, with a 1 appended to θ. At each of `steps` the factors are rational."""

    terms: Sequence[tuple[sympy.Expr, fmpq_mat]]
    steps: Sequence[sympy.Expr]
    letters: str  # for the amount, in order of preference
    positive: bool = False  # the amount is a factor, and must be above 0
    logged: Sequence[int] = ()  # it moves the logarithms of these parameters

    def after(self, step: sympy.Expr, theta: Point) -> Point | None:
        """None if some parameter becomes irrational."""
        moved = [x.xreplace({AMOUNT: step}) for x in self.formulas([sympy.Rational(x) for x in theta])]
        return [to_fraction(str(x)) for x in moved] if all(x.is_Rational for x in moved) else None

    def formulas(self, parameters: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        """What each parameter becomes."""
        coordinates = [sympy.log(x) if i in self.logged else x for i, x in enumerate(parameters)]

        def row(matrix: fmpq_mat, i: int) -> sympy.Expr:
            pairs = [(matrix[i, j], coordinate) for j, coordinate in enumerate([*coordinates, 1])]
            return sympy.Add(*(sympy.Rational(int(x.p), int(x.q)) * term for x, term in pairs if x))

        moved = [
            sympy.Add(*(factor * row(matrix, i) for factor, matrix in self.terms))
            for i in range(len(parameters))
        ]
        return [sympy.exp(x).rewrite(sympy.Pow) if i in self.logged else x for i, x in enumerate(moved)]


def _scaling(field: Field, rates: list[fmpq]) -> Flow | None:
    """Each eigenspace grows by a whole power of one factor."""
    identity = field**0
    unit = fmpq(math.gcd(*(int(x.p) for x in rates)), math.lcm(*(int(x.q) for x in rates)))
    terms = []
    for rate in rates:
        projector = identity
        for other in rates:
            projector = (
                projector if other == rate else projector * (field - other * identity) / (rate - other)
            )
        terms.append((AMOUNT ** int((rate / unit).p), projector))
    steps = [sympy.Integer(2), sympy.Rational(9, 8)]
    return Flow(terms, steps, "srλ", positive=True) if max(map(abs, rates)) <= _MOST_WEIGHT * unit else None


def flow_of(field: Field) -> Flow | None:
    """None if it is of no kind that passes through other rational points."""
    minimal = field.minpoly()
    degree, identity = minimal.degree(), field**0
    if minimal == fmpq_poly([0] * degree + [1]):  # nilpotent, so the series of exp ends
        terms = [(AMOUNT**k / math.factorial(k), field**k) for k in range(degree)]
        return Flow(terms, [sympy.Integer(1), sympy.Rational(1, 8)], "trτ")
    factors = [factor for factor, power in minimal.factor()[1] if power == 1 and factor.degree() == 1]
    if len(factors) == degree:
        return _scaling(field, [-factor[0] / factor[1] for factor in factors])
    if minimal == fmpq_poly([0, 1, 0, 1]):  # field³ = −field, as for a turn by a right angle
        plane = -field * field
        terms = [(sympy.S.One, identity - plane), (sympy.cos(AMOUNT), plane), (sympy.sin(AMOUNT), field)]
        return Flow(terms, [sympy.acos(sympy.Rational(3, 5))], "trτ")
    return None
