"""The built-in families. Each is a function of the N×d sympy matrix of tokens; copy one to start your own."""

import numpy as np
from sympy import Matrix, Max, Rational, Symbol, cos, exp, sin, symarray, zeros

from exactattn.models import attention
from exactattn.numbers.symbols import Symbols


def matrix(name: str, rows: int, columns: int) -> Matrix:
    return Matrix(symarray(name, (rows, columns)))


def vector(name: str, size: int) -> Matrix:
    return Matrix(symarray(name, size))


def softmax(scores: Matrix) -> Matrix:
    return Matrix(attention.softmax(Symbols(), np.array(scores.flat(), dtype=object)))


def scores_of(X: Matrix, W: str = "W") -> Matrix:
    """xᵢᵀW x_N for each token."""
    return X * (matrix(W, X.cols, X.cols) * X[-1, :].T)


def mix(X: Matrix, weights: Matrix, v: str = "v") -> Matrix:
    """Σᵢ weightᵢ·(xᵢ·v)."""
    return weights.T * (X * vector(v, X.cols))


def relu(values: Matrix) -> Matrix:
    return values.applyfunc(lambda x: Max(x, 0, evaluate=False))  # sympy would spend long on the signs


def one_head(X: Matrix) -> Matrix:
    """One softmax head"""
    return mix(X, softmax(scores_of(X)))


def factors(X: Matrix) -> Matrix:
    """K and Q of rank 2, with a key bias and a query bias"""
    K, Q = matrix("K", 2, X.cols), matrix("Q", 2, X.cols)
    query = Q * X[-1, :].T + vector("q", 2)
    return mix(X, softmax(Matrix([(K * X[i, :].T + vector("k", 2)).dot(query) for i in range(X.rows)])))


def temperature(X: Matrix) -> Matrix:
    """Scores divided by a temperature T"""
    return mix(X, softmax(scores_of(X) / Symbol("T", positive=True)))


def position_bias(X: Matrix) -> Matrix:
    """A bias for each of the offsets 0, 1, and 2 or more"""
    b = vector("b", 3)
    return mix(X, softmax(scores_of(X) + Matrix([b[min(X.rows - 1 - i, 2)] for i in range(X.rows)])))


def sink(X: Matrix) -> Matrix:
    """An extra score z that takes attention and has no value"""
    weights = scores_of(X).applyfunc(exp)
    return mix(X, weights / (sum(weights) + exp(Symbol("z"))))


def soft_cap(X: Matrix) -> Matrix:
    """Scores capped softly at C"""
    C = Symbol("C", positive=True)
    # C·tanh(score/C), through exp, with which sympy is far quicker.
    return mix(X, softmax(scores_of(X).applyfunc(lambda score: C * (1 - 2 / (exp(2 * score / C) + 1)))))


def mean_pooling(X: Matrix) -> Matrix:
    """The mean of the outputs at every token"""
    W = matrix("W", X.cols, X.cols)
    return sum((mix(X, softmax(X * (W * X[j, :].T))) for j in range(X.rows)), zeros(1)) / X.rows


def linear(X: Matrix) -> Matrix:
    """The scores themselves as weights"""
    return mix(X, scores_of(X))


def sigmoid(X: Matrix) -> Matrix:
    """The sigmoid of each score as its weight"""
    return mix(X, scores_of(X).applyfunc(lambda score: 1 / (1 + exp(-score))))


def rotary(X: Matrix, pairs: int = 1) -> Matrix:
    """One rotated pair of rows in K and Q, and values through factors V and O of rank 2"""
    K, Q, V = (matrix(name, 2 * pairs, X.cols) for name in "KQV")

    def turned(position: int, x: Matrix) -> Matrix:
        angles = [position * Rational(1, 3) ** pair for pair in range(pairs)]
        return Matrix.diag(*(Matrix([[cos(t), -sin(t)], [sin(t), cos(t)]]) for t in angles)) * x

    query = turned(X.rows - 1, Q * X[-1, :].T)
    weights = softmax(Matrix([turned(i, K * X[i, :].T).dot(query) for i in range(X.rows)]))
    return matrix("O", X.cols, 2 * pairs) * (V * (X.T * weights))


def two_heads(X: Matrix) -> Matrix:
    """The sum of two heads"""
    return mix(X, softmax(scores_of(X, "A")), "a") + mix(X, softmax(scores_of(X, "B")), "b")


def grouped_heads(X: Matrix) -> Matrix:
    """Two heads of rank 2 that share K"""
    keys = X * matrix("K", 2, X.cols).T
    P, Q = matrix("P", 2, X.cols), matrix("Q", 2, X.cols)
    return mix(X, softmax(keys * (P * X[-1, :].T)), "a") + mix(X, softmax(keys * (Q * X[-1, :].T)), "b")


def alibi(X: Matrix) -> Matrix:
    """Scores that fall by a slope m with each token of distance"""
    distances = Matrix(range(X.rows - 1, -1, -1))
    return mix(X, softmax(scores_of(X) - Symbol("m") * distances))


def gated(X: Matrix) -> Matrix:
    """A head's output times a sigmoid gate on the last token"""
    return one_head(X) / (1 + exp(-X[-1, :].dot(vector("g", X.cols))))


def differential(X: Matrix) -> Matrix:
    """One softmax less λ times another, with the same values"""
    return mix(X, softmax(scores_of(X, "A")) - Symbol("lambda") * softmax(scores_of(X, "B")))


def residual(X: Matrix) -> Matrix:
    """A head, plus the last token read out by r"""
    return one_head(X) + X[-1, :] * vector("r", X.cols)


def relu_transformer(X: Matrix) -> Matrix:
    """A head, and then a ReLU network with two units"""
    mean = X.T * softmax(scores_of(X))
    return vector("w", 2).T * relu(matrix("A", X.cols, 2).T * mean)


def stacked(X: Matrix) -> Matrix:
    """A causal layer with a residual, and then a head"""
    means = [softmax(scores_of(X[: i + 1, :], "A")).T * X[: i + 1, :] for i in range(X.rows)]
    return one_head(X + Matrix.vstack(*means) * matrix("V", X.cols, X.cols))


FAMILIES = {
    family.__name__.replace("_", "-"): family
    for family in (
        *(one_head, factors, temperature, position_bias, sink, soft_cap),
        *(mean_pooling, linear, sigmoid, rotary, two_heads, grouped_heads),
        *(alibi, gated, differential, residual, relu_transformer, stacked),
    )
}
