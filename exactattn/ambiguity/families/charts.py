"""Other coordinates for some parameters, in which a symmetry that is not affine may become so."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from exactattn.checker.formulas import Family


@dataclass(frozen=True)
class Chart:
    """The coordinate exp(rate·θ), or without a rate, log θ. `library` is sympy or NumPy."""

    rate: Fraction | None = None

    def _rate_in(self, library: Any) -> Any:
        return sympy.Rational(self.rate) if library is sympy else np.float64(self.rate)

    def coordinate(self, theta: Any, library: Any) -> Any:
        return library.log(theta) if self.rate is None else library.exp(self._rate_in(library) * theta)

    def stretch(self, theta: Any, library: Any) -> Any:
        """How fast θ moves with the coordinate."""
        rate = self._rate_in(library) if self.rate else None
        return theta if rate is None else library.exp(-rate * theta) / rate

    def parameter(self, coordinate: sympy.Expr) -> sympy.Expr:
        if self.rate is None:
            return sympy.exp(coordinate).rewrite(sympy.Pow)
        return sympy.log(coordinate) / self._rate_in(sympy)


Charts = Mapping[int, Chart]  # by parameter; any other is its own coordinate


def _under(family: Family, function: str) -> dict[int, Fraction]:
    """The parameters whose multiple, by the number given, is the whole argument of this function."""
    found = {}
    for formula in family.formulas.values():
        for step in (step for step in formula.steps if step.operation == function):
            inner = formula.steps[step.operands[0]]
            factors = [formula.steps[k] for k in inner.operands] if inner.operation == "product" else [inner]
            parts = {factor.operation: factor.detail for factor in factors}
            if (
                len(parts) == len(factors)
                and parts.keys() - {"number"} == {"parameter"}
                and parts.get("number", 1)
            ):
                found[parts["parameter"]] = parts.get("number", Fraction(1))
    return found


def charts_to_try(family: Family) -> Iterator[Charts]:
    """The parameters themselves first, and then the logarithms and exponentials that the formulas take."""
    logs = {k: Chart() for k, factor in _under(family, "log").items() if factor > 0}
    exps = {k: Chart(rate) for k, rate in _under(family, "exp").items()}
    yield {}
    yield from filter(None, [logs, exps, logs and exps and logs | exps])
