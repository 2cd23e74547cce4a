"""A new variant of attention, from its definition to a statement for a paper.

Each token's value passes through a gate, and the scores have a temperature. Can queries find every parameter?
The same from a shell: exactattn identify examples/new_family.py:gated --dim 2 --latex
"""

from sympy import Matrix, Symbol, exp, symarray

import exactattn as ea


def gated(X):
    d = X.cols
    W, v, g = Matrix(symarray("W", (d, d))), Matrix(symarray("v", d)), Matrix(symarray("g", d))
    weights = (X * W * X[-1, :].T / Symbol("T", positive=True)).applyfunc(exp)
    values = [(x * v)[0] / (1 + exp(-(x * g)[0])) for x in map(X.row, range(X.rows))]
    return weights.dot(values) / sum(weights)


if __name__ == "__main__":
    result = ea.identify(gated, dim=2)
    print(result, result.latex(), sep="\n\n")
    assert result.verdict == "not-identifiable" and len(result.directions) == 1
    assert ea.check(result.certificate, family=gated)

    # With the temperature fixed, nothing is left undetermined.
    assert ea.identify(gated, dim=2, fix={"T": 1}).members == 1
