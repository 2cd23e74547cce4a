"""The symbols and definitions that the lessons share."""

from functools import cache, reduce
from operator import add

from exactattn.prover.terms import Function, Term, dot, exp, log, matrices, named, reals, softmax, vectors

W, W1, W2 = matrices("W W_1 W_2")
v, v1, v2, a, b, x, y = vectors("v v_1 v_2 a b x y")
t, p = reals("t p")

# To sympy and z3 these are arbitrary vectors, so what is proved of them holds for the unit vectors too.
e_i, e_j, e_p = vectors("e_i e_j e_p")
(e_N,) = vectors("e_N", "N")
(X,) = matrices("X", "N", "d")
v_i, v_j, v_p = (named(f"v_{k}", dot(e, v)) for k, e in zip("ijp", (e_i, e_j, e_p), strict=True))
W_ij = named("W_ij", dot(e_i, W * e_j))

sigma = Function("σ({0})", (t,), 1 / (1 + exp(-t)), opaque=True)
logit = Function("logit({0})", (p,), log(p) - log(1 - p), opaque=True)

# One head on the N rows of X, for every N.
weights = softmax(X * W * X.T * e_N)
head = Function("f({0}; {1}, {2})", (X, W, v), dot(weights, X * v))

# The head that most worked examples use.
SMALL = {W: [[1, 2], [0, -1]], v: [3, 1]}


@cache
def on_tokens(length: int) -> Function:
    """The same head, with the softmax written out for this many tokens."""
    tokens = vectors(" ".join(f"x_{k + 1}" for k in range(length)))
    shares = [exp(dot(token, W * tokens[-1])) for token in tokens]
    total = reduce(add, (share * dot(token, v) for share, token in zip(shares, tokens, strict=True)))
    return Function(f"f({_listed(length)})", tuple(tokens), total / reduce(add, shares), opaque=True)


def _listed(length: int) -> str:
    return "[" + "; ".join(f"{{{k}}}" for k in range(length)) + "]"


def f(*tokens: Term) -> Term:
    return on_tokens(len(tokens))(*tokens)


def f_with(matrix: Term, values: Term, *tokens: Term) -> Term:
    """`f` for a head other than (W, v)."""
    plain, n = on_tokens(len(tokens)), len(tokens)
    template = f"f({_listed(n)}; {{{n}}}, {{{n + 1}}})"
    return Function(template, (*plain.parameters, W, v), f(*plain.parameters))(*tokens, matrix, values)
