"""The baseline for one head: Theorem 4.1 as it reads, with dense mpmath matrices and a solve per column."""

from fractions import Fraction

import mpmath
import sympy


def plain_recovery(W, v):
    """(W, v) from d² + d queries at 256 bits. It needs every vᵢ ≠ 0, and validates and certifies nothing."""
    ctx, dim = mpmath.mp.clone(), len(v)
    ctx.prec = 256

    def real(x):
        return ctx.mpf(x.numerator) / x.denominator

    def fraction(x):
        return sympy.Rational(Fraction(*mpmath.libmp.to_rational(x._mpf_)).limit_denominator(2**64))

    hidden_W, hidden_v = ctx.matrix([[real(x) for x in row] for row in W]), ctx.matrix([real(x) for x in v])

    def oracle(X):
        scores = X * (hidden_W * X[X.rows - 1, :].T)
        weights = ctx.matrix([ctx.exp(score) for score in scores])
        return (weights.T * (X * hidden_v))[0] / sum(weights)

    unit = ctx.eye(dim).tolist()
    values = [oracle(ctx.matrix([a])) for a in unit]
    probes, columns = sympy.eye(dim), []
    for j, b in enumerate(unit):
        logits = []
        for i, a in enumerate(unit):
            y = oracle(ctx.matrix([[p + q for p, q in zip(a, b, strict=True)], b]))
            weight = (y - values[j]) / values[i]
            logits.append(fraction(ctx.log(weight / (1 - weight))))
        columns.append(probes.LUsolve(sympy.Matrix(logits)))
    return sympy.Matrix.hstack(*columns), [fraction(x) for x in values]
