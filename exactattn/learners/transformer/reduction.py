"""A one-layer Transformer: its ReLU network from one-token queries, and W by reduction to one head."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.errors import ExactAttnError, InputError, Undecided, quote
from exactattn.keywords import keyword
from exactattn.learners.one_head.dense import learn_dense
from exactattn.learners.one_head.plan import probe
from exactattn.learners.problem import Learned, Problem
from exactattn.learners.transformer.relu import common_denominator, learn_relu
from exactattn.learners.transformer.relu_network import Network, OneToken, rational
from exactattn.models import Transformer
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Array, Floats, exact, floats, fractions, to_array
from exactattn.numbers.scalars import log2, power_of_two, scientific, to_fraction
from exactattn.numbers.tokens import Query, added, float_tokens, scaled, token
from exactattn.oracle.asking import Oracle
from exactattn.oracle.sources import ExactSource, FloatSource

ReluLearner = Callable[[Callable[[Any], float | Fraction], int, int], tuple[Any, Any]]
_MINUS = fmpq(-1)
_MOST_MAGNIFIED = power_of_two(22)  # leaves W about nine digits
_WEAK = power_of_two(-8)  # an Aw this small beside the answers loses too many digits in f(X) − f(−X)


def _run_relu_learner(relu_learner: ReluLearner, g: OneToken, hidden: int) -> Network:
    """Call a user's learner, and hold its network to the same check as the shipped one's."""
    dim, sharp = g.oracle.dim, g.oracle.format is None

    def ask(x: Any) -> float | Fraction:
        vector = to_array(x, "relu_learner: the argument of g", (1,))
        if len(vector) != dim:
            raise InputError(f"relu_learner: g takes {dim} numbers, not {len(vector)}")
        answer = g(vector)
        return to_fraction(answer) if sharp else float(answer)

    try:
        returned = relu_learner(ask, dim, hidden)
    except ExactAttnError:
        raise
    except Exception as error:
        raise InputError(
            f"relu_learner raised {quote(error, 200)}; it is called as relu_learner(g, dim, hidden)"
        ) from error
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise InputError(f"relu_learner returned {quote(returned)}; return a pair (A, w)")
    A, w = to_array(returned[0], "relu_learner: A", (2,)), to_array(returned[1], "relu_learner: w", (1,))
    if A.shape != (dim, len(w)):
        raise InputError(f"relu_learner: A is {len(A)}×{A.shape[1]}, but must be {dim}×{len(w)} to match w")
    network = Network(rational(A), rational(w), sharp)
    g.sweep(hidden - len(w))
    misfit, _ = g.misfit(network)
    if misfit > g.tolerance:
        raise Undecided(
            f"the network from relu_learner is off by a relative {scientific(to_fraction(misfit / g.size))} "
            "on a fresh lone token"
        )
    return network if sharp and not misfit else network.estimate()


def _require_digits(oracle: Oracle, magnification: fmpq) -> None:
    if oracle.format is not None and magnification > _MOST_MAGNIFIED:
        raise Undecided("the units cancel so nearly that rounding hides W; use exact answers")


def _learn_head(
    oracle: Oracle, problem: Problem, answer: Callable[[Query, int], Ball], cancellation: fmpq
) -> Learned:
    """`learn_dense` on the head that `answer` computes from real queries.

    Float answers carry the rounding of terms `cancellation` times their size: a format with fewer bits.
    """
    if oracle.format is None:
        return learn_dense(Oracle(ExactSource(lambda *request: [answer(*request)]), oracle.dim), problem)

    def evaluate(batch: Floats) -> Floats:
        return floats([[float(answer(float_tokens(X), 64).mid)] for X in batch])

    precision = oracle.format.precision - 1 - max(0, log2(cancellation))
    format = replace(oracle.format, precision=precision, max_exponent=min(oracle.format.max_exponent, 1023))
    return learn_dense(Oracle(FloatSource(evaluate, format), oracle.dim), problem)


def _by_antisymmetry(oracle: Oracle, problem: Problem, v: Array, whole: int, bulk: fmpq) -> Learned:
    """Negating X keeps the attention weights, so f(X) − f(−X) is one head with v = Aw.

    Multiplying by `whole` clears the denominators of v, which may exceed those of the parameters.
    """

    def answer(query: Query, bits: int) -> Ball:
        plus, minus = oracle.ask([query, [scaled(x, _MINUS) for x in query]], bits + 1 + whole.bit_length())
        return Ball((plus.mid - minus.mid) * whole, (plus.rad + minus.rad) * whole)

    cancellation = bulk / abs(v).max()
    _require_digits(oracle, cancellation)
    return _learn_head(oracle, problem, answer, cancellation)


def _by_long_probes(g: OneToken, problem: Problem, bulk: fmpq) -> tuple[Learned, fmpq_mat]:
    """A head with the score matrix BᵀW, and B. This needs only one point c at which g is not zero.

    On the probe (λa, b/λ) the output is g(λσa + b/λ), which for a large λ is σ·g(λa). The columns of B
    lie so near c that g stays away from zero on every a = Bα with α ≥ 0, and the meter asks no others.
    """
    oracle, cancellation = g.oracle, bulk / g.size
    spare = max(0, log2(cancellation * oracle.dim)) + 8
    c = g.peak
    # The eigenvalues of B are this step and step + Σc, so its sign keeps B far from singular.
    step = power_of_two(-log2(cancellation) - 2) * (1 if c.sum() > 0 else -1)
    B = c[:, None] + np.eye(oracle.dim, dtype=object) * step
    _require_digits(oracle, cancellation / abs(step))

    def answer(query: Query, bits: int) -> Ball:
        """The head whose v is all ones."""
        b = query[-1]
        base = sum(b.values(), ZERO)
        if len(query) == 1:
            return Ball(base)
        alpha, stretch = added(query[0], scaled(b, _MINUS)), power_of_two(bits // 2 + spare)
        a = scaled(token(B[:, list(alpha)] @ np.array(list(alpha.values()))), stretch)
        both, alone = (
            oracle.ask([X], bits + spare + max(0, -log2(g.size)))[0].mid
            for X in (probe(a, scaled(b, 1 / stretch)), [a])
        )
        if not alone:
            raise Undecided("the answer to a lone token is zero where the learned network's is not")
        return Ball(base + both / alone * sum(alpha.values(), ZERO), power_of_two(-bits))

    # An entry of BᵀW sums over a column of W, so its denominator is larger.
    wider = replace(problem, max_denominator=max(problem.max_denominator, 2**64) ** 4)
    return _learn_head(oracle, wider, answer, cancellation), fmpq_mat(B.tolist())


def learn_transformer(oracle: Oracle, problem: Problem, relu_learner: ReluLearner | None = None) -> Learned:
    """A Transformer that computes the target's function; docs/learners.md has the conditions.

    `relu_learner(g, dim, hidden)` returns (A, w) with g(x) = wᵀReLU(Aᵀx), where g(x) asks f([x]).
    """
    if (hidden := problem.hidden) is None:
        raise InputError(f"a Transformer needs {keyword('hidden')}, a bound on the number of its units")
    if relu_learner is not None and not callable(relu_learner):
        raise InputError(f"relu_learner {quote(relu_learner)}: expected a function of (g, dim, hidden)")
    g = OneToken(oracle, problem)
    network = (
        learn_relu(g, problem, hidden) if relu_learner is None else _run_relu_learner(relu_learner, g, hidden)
    )
    v = network.A @ network.w
    # The size of the terms that an answer sums. Units that cancel entirely show only in the rounding.
    bulk = (abs(network.A) @ abs(network.w)).max() + g.noise * power_of_two(49)
    if abs(v).max() >= g.size * _WEAK:
        head = _by_antisymmetry(oracle, problem, v, common_denominator(v) if network.exact else 1, bulk)
        W, score_error = head.model.heads[0].W, head.score_error
        notes = []
    else:
        head, B = _by_long_probes(g, problem, bulk)
        undo = B.transpose().inv()
        W = fractions(undo * exact(head.model.heads[0].W))
        score_error = head.score_error * float(np.linalg.norm(floats(fractions(undo)), axis=1).max())
        notes = ["Aw is zero or nearly so, which hides W from f(X) − f(−X); W was read from long probes."]
    if len(network.w) > hidden:
        notes.append(
            f"The result has {len(network.w)} units, more than {keyword('hidden')}; "
            "it need not be the smallest."
        )
    is_exact = network.exact and head.exact
    A, w = (to_array(part.tolist(), "network", (1, 2)) for part in (network.A, network.w))
    if not is_exact:
        W, A, w = floats(W), floats(A), floats(w)
        # A W that is all rounding would send validation to huge tokens, where it can tell nothing.
        if abs(W).max() * abs(float(problem.scale)) <= 8 * score_error:
            W = np.zeros_like(W)
    model = Transformer(W, A, w, scale=problem.scale)
    return Learned(model, is_exact, score_error=score_error, notes=tuple(notes))
