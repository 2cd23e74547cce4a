"""exp, log, sqrt, cos and sin for sympy, as functions that it cannot evaluate.

With its own functions sympy finds the sign of a constant in floating point, and can get it wrong.
So the only constants that it is shown are fractions.
These obey only the laws written here, each of which is true wherever its terms are defined.
"""

from typing import Any

import sympy

_LARGEST_PRIME = 1000  # to look for in a fraction; a factor that is left whole only hides an identity

Exp = sympy.Function("Exp", positive=True)
Log, Cos, Sin = (sympy.Function(name, real=True) for name in ("Log", "Cos", "Sin"))


class Radical(sympy.Function):  # type: ignore[misc]
    """Radical(n, q) is the positive number whose q-th power is the whole number n."""

    is_number = False
    is_positive = True

    def _eval_power(self, power: Any) -> Any:
        n, q = self.args
        if power.is_Integer and not 0 <= power < q:
            return n ** (power // q) * self ** (power % q)
        return None


_SYMPYS_OWN = {Exp: sympy.exp, Log: sympy.log, Cos: sympy.cos, Sin: sympy.sin, Radical: sympy.root}


def _with_radicals(x: Any) -> Any:
    """x with a Radical for each of sympy's own roots of a fraction."""

    def radicals(root: Any) -> Any:
        primes = sympy.factorrat(root.base, limit=_LARGEST_PRIME)
        return sympy.Mul(*(Radical(n, root.exp.q) ** (count * root.exp.p) for n, count in primes.items()))

    return x.replace(lambda part: part.is_Pow and part.base.is_Rational and part.base > 0, radicals)


def exp(x: Any) -> Any:
    """exp turns sums into products, and undoes log."""
    factors = []
    for summand in sympy.Add.make_args(sympy.expand(x)):
        multiple, rest = summand.as_coeff_Mul()
        factors.append((rest.args[0] if rest.func == Log else Exp(rest)) ** multiple)
    return _with_radicals(sympy.Mul(*factors))


def log(x: Any) -> Any:
    """log undoes exp, and splits off each factor that is known to be positive."""
    # To sympy the constant 1 + exp(1000) is a polynomial of degree 1000, and slow to factor.
    factorise = sympy.factor if x.free_symbols else sympy.factor_terms
    fraction, product = _with_radicals(factorise(sympy.cancel(x))).as_coeff_Mul()
    primes = sympy.factorrat(abs(fraction), limit=_LARGEST_PRIME)
    summands, rest = [power * Log(prime) for prime, power in primes.items()], sympy.sign(fraction)
    for factor in sympy.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if base.func == Exp:
            summands.append(power * base.args[0])
        elif base.func == Radical:
            summands.append(power * Log(base.args[0]) / base.args[1])
        elif base.is_positive and base != 1:
            summands.append(power * Log(base))
        else:
            rest *= factor
    return sympy.Add(*summands, 0 if rest == 1 else Log(rest))


def sqrt(x: Any) -> Any:
    return _with_radicals(sympy.sqrt(x))


def cos(x: Any) -> Any:
    x = sympy.expand(x)
    return sympy.S.One if x == 0 else Cos(-x if x.could_extract_minus_sign() else x)


def sin(x: Any) -> Any:
    x = sympy.expand(x)
    return x if x == 0 else -Sin(-x) if x.could_extract_minus_sign() else Sin(x)


def for_display(x: Any) -> Any:
    """x with sympy's own functions, to be printed or plotted. No verdict may rest on it."""
    return x.replace(lambda part: part.func in _SYMPYS_OWN, lambda part: _SYMPYS_OWN[part.func](*part.args))
