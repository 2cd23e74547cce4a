"""Certify a black box written in mpmath, then check the certificate against it."""

import mpmath

import exactattn as ea


def black_box(X, bits):
    """One head, to within 2^-bits. X is a list of rows of Fractions."""
    with mpmath.workprec(bits + 32):
        X = mpmath.matrix([[mpmath.mpf(x.numerator) / x.denominator for x in row] for row in X])
        W, v = mpmath.matrix([[1, -2], [3, 5]]) / 7, mpmath.matrix([0, 2])
        weights = (X * W * X[X.rows - 1, :].T).apply(mpmath.exp)
        return (weights.T * X * v)[0] / sum(weights)


if __name__ == "__main__":
    result = ea.certify(black_box, dim=2, answers="exact")
    print(result)
    verdict = ea.check(result.certificate, against=black_box)
    print(f"\n{verdict}")
    assert result.status == "exact" and verdict
