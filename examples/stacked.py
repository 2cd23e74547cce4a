"""Certify two stacked layers of attention, from a black box.

The box below is ordinary mpmath code, and knows nothing of exactattn. The same from a shell:
exactattn certify examples/stacked.py:black_box --family stacked --dim 2 --answers exact
"""

from fractions import Fraction

import mpmath

import exactattn as ea

A = [["1/2", "-1"], ["2", "1/3"]]  # the first layer's scores
V = [["1", "2/3"], ["-1/4", "3/2"]]  # what it adds to each token
W = [["-2", "3/5"], ["1", "1/7"]]  # the second layer's scores
v = [["3"], ["-1/2"]]  # and its values


def matrix(rows):
    return mpmath.matrix(
        [[mpmath.mpf(x.numerator) / x.denominator for x in map(Fraction, row)] for row in rows]
    )


def mean_seen_by_last(X, scores):
    weights = (X * scores * X[X.rows - 1, :].T).apply(mpmath.exp)
    return weights.T * X / sum(weights)


def black_box(tokens, bits):
    with mpmath.workprec(bits + 64):
        X = matrix(tokens)
        added = [mean_seen_by_last(X[: i + 1, :], matrix(A)) * matrix(V) for i in range(X.rows)]
        hidden = X + mpmath.matrix([list(row) for row in added])
        return (mean_seen_by_last(hidden, matrix(W)) * matrix(v))[0]


if __name__ == "__main__":
    result = ea.certify(black_box, family="stacked", dim=2, answers="exact")
    print(result)
    assert result.status == "exact" and not result.twins
    assert result.values["A_0_1"] == -1 and result.values["W_1_1"] == Fraction(1, 7)
    assert ea.check(result.certificate, family="stacked", against=black_box)
