"""`prove --dim D`: the shipped probe plan recovers every head of that width whose v is not zero.

Each stage runs functions of `learners/one_head/plan.py` on unknowns, and proves what the next stage assumes.
Running them whole would take D·6^(D−1) paths. So the choice of signs is explored one row at a time, and
`Plan.solve`, whose elimination is sympy's, runs on symbols for the signs.

`column_probes` and `solve` also run on three patterns of signs for each pivot, and not on all of them. So the
proof trusts that they branch and divide only inside `direction` and sympy's elimination.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from types import FunctionType
from typing import Any

import sympy
from sympy import QQ
from sympy.polys.matrices.exceptions import DMError

from exactattn.errors import Undecided
from exactattn.learners.one_head import plan
from exactattn.numbers.tokens import scaled
from exactattn.prover.algebra import Algebra
from exactattn.prover.checking import Checker, written
from exactattn.prover.findings import PROVED, REFUTED, UNDECIDED, Finding, LessonVerdict
from exactattn.prover.lesson import Method
from exactattn.prover.notation import text
from exactattn.prover.solver import Solver
from exactattn.prover.symbolic_execution import Path, as_term, explore
from exactattn.prover.terms import Term, both, either, eq, ne, negation, reals, term

from .logit import undoes

MAX_DIM = 12  # the paths through pivot_of double with each coordinate
alpha, beta, weak, answer, base, signal = reals("α β weak answer base signal")
Entries = dict[int, Any]


class _Refuted(Exception):
    pass


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise _Refuted(complaint)


def _follows(solver: Solver, conditions: Sequence[Term], claim: Term) -> None:
    """These formulas have no exp, so here a `sat` is a true counterexample."""
    found = solver.ask([*conditions, negation(claim)])
    if found.result == "unknown":
        raise Undecided(f"z3 cannot decide {text(claim)}")
    _require(found.result == "unsat", f"{text(claim)} fails at {written(found.hint)}")


def _indexed(name: str, dim: int) -> list[Term]:
    return reals(" ".join(f"{name}_{i}" for i in range(dim)))


def _is_sign(s: Term) -> Term:
    return either(eq(s, 0), eq(s, 1), eq(s, -1))


def _pivot(solver: Solver, dim: int) -> str:
    v = _indexed("v", dim)
    nonzero = either(*(ne(v_i, 0) for v_i in v))
    # A tuple, since the next stages assume that v is left as it was.
    paths = list(explore(solver, [nonzero], lambda path: plan.pivot_of(tuple(map(path.unknown, v)))))
    for conditions, p in paths:
        _require(p in range(dim), f"{p} is not a position in v")
        _follows(solver, conditions, both(ne(v[p], 0), *(abs(v_i) <= abs(v[p]) for v_i in v)))
    return f"the pivot is a largest entry of v, and not zero (paths: {len(paths)})"


def _signs(solver: Solver, dim: int) -> str:
    v_i, v_p = reals("v_i v_p")
    given = [ne(v_p, 0), abs(v_i) <= abs(v_p), weak > 0, weak <= 1]
    paths = list(explore(solver, given, lambda path: plan.sign_for(*map(path.unknown, (v_i, v_p, weak)))))
    for conditions, sign in paths:
        s = as_term(sign)
        strong, pivot_stays = abs(v_i + s * v_p) >= weak * abs(v_p), either(ne(v_i, v_p), eq(s, 0))
        _follows(solver, conditions, both(_is_sign(s), strong, ne(v_i + s * v_p, 0), pivot_stays))
    return (
        f"each sign sᵢ is 0, 1 or −1, the pivot's is 0, and |vᵢ + sᵢvₚ| ≥ weak·|vₚ| > 0 (paths: {len(paths)})"
    )


def _assembly(solver: Solver, dim: int) -> str:
    v, s = _indexed("v", dim), _indexed("s", dim)

    def run(p: int, path: Path) -> Any:
        def pivot_of(values: Sequence[Any]) -> int:
            _require([*map(as_term, values)] == v, "pivot_of is given something other than v")
            return p

        def sign_for(*arguments: Any) -> Any:
            v_i, *rest = map(as_term, arguments)
            _require(v_i in v and rest == [v[p], weak], f"with pivot {p}, sign_for is given other numbers")
            return path.unknown(s[v.index(v_i)])

        # A copy of the method, in which these stand in for the two functions proved above.
        method = plan.Plan.for_values
        copy = FunctionType(
            method.__code__, method.__globals__ | {"pivot_of": pivot_of, "sign_for": sign_for}
        )
        return copy(plan.Plan, [*map(path.unknown, v)], path.unknown(weak))

    for p in range(dim):
        for conditions, made in explore(solver, [*map(_is_sign, s)], partial(run, p)):
            _require((made.pivot, len(made.signs)) == (p, dim), f"with pivot {p} the plan has other contents")
            _follows(solver, conditions, both(*map(eq, map(as_term, made.signs), s)))
    return "the plan holds that pivot and those signs"


def _directions(solver: Solver, dim: int) -> str:
    def run(p: int, i: int, signs: list[Term], path: Path) -> Entries:
        return plan.Plan(p, tuple(map(path.unknown, signs))).direction(i, path.unknown(term(1)))

    s = _indexed("s", dim)
    for p, i in product(range(dim), repeat=2):
        for conditions, a in explore(solver, [*map(_is_sign, s), eq(s[p], 0)], partial(run, p, i, s)):
            _require(a.keys() <= set(range(dim)), f"direction {i} has entries outside the token")
            entries = (eq(as_term(a.get(k, 0)), int(k == i) + s[i] * int(k == p)) for k in sorted({i, p, *a}))
            _follows(solver, conditions, both(*entries))
    return "for every pivot and all signs, aᵢ = eᵢ + sᵢeₚ"


def _plans(dim: int) -> Iterator[plan.Plan]:
    """Three plans for each pivot, between which every other row takes each of the three signs."""
    for p, turn in product(range(dim), range(3)):
        yield plan.Plan(p, tuple(0 if i == p else (i + turn) % 3 - 1 for i in range(dim)))


def _pairs(made: plan.Plan, one: Any) -> list[list[tuple[Entries, Entries]]]:
    """The plan's (a, b), row by row."""
    dim = len(made.signs)
    columns = [made.column_probes(j, one) for j in range(dim)]
    for j, column in enumerate(columns):
        wanted = [(made.direction(i, one), {j: one}) for i in range(dim)]
        _require(list(column) == wanted, f"the probes of column {j} are not the pairs (aᵢ, eⱼ)")
    return [list(row) for row in zip(*columns, strict=True)]


def _score(x: Entries, W: Any, y: Entries) -> Any:
    return sum(x[i] * W[i][j] * y[j] for i in x for j in y)


def _dot(x: Entries, v: Sequence[Any]) -> Any:
    return sum(x[i] * v[i] for i in x)


class _Oracle:
    """A head whose every entry is a symbol, on the numbers that satisfy the conditions of one path."""

    def __init__(self, dim: int) -> None:
        self.algebra = Algebra()
        self.v = [self.algebra.value(v_i) for v_i in _indexed("v", dim)]
        self.W = sympy.symarray("W", (dim, dim)).tolist()
        self.equations: list[Any] = []

    def assume(self, conditions: Sequence[Term]) -> None:
        """A path may have found that an entry of a + b is zero. Polynomials are then taken modulo that."""
        equal = [c.args[0] for c in conditions if c.op == "not" and c.args[0].op == "≠"]
        equal += [c for c in conditions if c.op == "="]
        self.equations = [sympy.expand(self.algebra.value(c.args[0] - c.args[1])) for c in equal]

    def _normal(self, polynomial: Any) -> Any:
        expanded = sympy.expand(polynomial)
        return sympy.reduced(expanded, self.equations)[1] if self.equations and expanded != 0 else expanded

    def equal(self, left: Any, right: Any) -> bool:
        return bool(self._normal((left - right).as_numer_denom()[0]) == 0)

    def exp(self, exponent: Any) -> Any:
        exponent = self._normal(exponent)
        return sympy.S.One if exponent == 0 else self.algebra.unknown(("exp", exponent))

    def token(self, x: Entries) -> Entries:
        _require(x.keys() <= set(range(len(self.v))), "a probe has entries outside the token")
        return {i: self.algebra.value(as_term(entry)) for i, entry in x.items()}

    def ask(self, tokens: Sequence[Entries]) -> Any:
        """The softmax-weighted mean of the values, with the last token's share scaled to 1."""
        scores = [_score(x, self.W, tokens[-1]) for x in tokens]
        shares = [self.exp(score - scores[-1]) for score in scores]
        return sum(share * _dot(x, self.v) for share, x in zip(shares, tokens, strict=True)) / sum(shares)


def _values(solver: Solver, dim: int) -> str:
    oracle = _Oracle(dim)
    for i, v_i in enumerate(oracle.v):
        length = oracle.algebra.value(alpha)
        _require(oracle.equal(oracle.ask([{i: length}]), length * v_i), f"one token does not give entry {i}")
    return "the answer to the token αeᵢ is αvᵢ"


def _probes(solver: Solver, dim: int) -> str:
    def weigh(path: Path) -> Any:
        return plan.attention_weight(*map(path.unknown, (answer, base, signal)))

    def ask(a: Entries, b: Entries, path: Path) -> list[Any]:
        long_a, long_b = scaled(a, path.unknown(alpha)), scaled(b, path.unknown(beta))
        return [long_a, long_b, *plan.probe(long_a, long_b)]

    # The signal is α(vᵢ + sᵢvₚ), which is not zero. Any other division forks into a path that raises.
    oracle = _Oracle(dim)
    weights = [oracle.algebra.value(as_term(w)) for _, w in explore(solver, [ne(signal, 0)], weigh)]
    if len(weights) > 1:
        raise Undecided("attention_weight branches, and this proof follows one formula")
    arguments = [oracle.algebra.value(x) for x in (answer, base, signal)]
    pairs = {repr(pair): pair for made in _plans(dim) for row in _pairs(made, 1) for pair in row}
    for name, pair in pairs.items():
        for conditions, tokens in explore(solver, [alpha > 0, beta > 0], partial(ask, *pair)):
            oracle.assume(conditions)
            a, b, *query = map(oracle.token, tokens)
            known = oracle.ask(query), _dot(b, oracle.v), _dot(a, oracle.v)
            odds = oracle.exp(_score(a, oracle.W, b))
            found = weights[0].xreplace(dict(zip(arguments, known, strict=True)))
            _require(oracle.equal(found, odds / (odds + 1)), f"at (a, b) = {name} the weight is wrong")
    return (
        f"for all lengths α, β > 0, the weight from the oracle's answer is σ(αβ·aᵀWb) (probes: {len(pairs)})"
    )


def _solution(solver: Solver, dim: int) -> str:
    field = QQ.frac_field(*sympy.symarray("s", dim), *sympy.symarray("W", (dim, dim)).flat)
    s, W = field.gens[:dim], [list(field.gens[dim * k : dim * (k + 1)]) for k in range(1, dim + 1)]
    general = [plan.Plan(p, (*s[:p], 0, *s[p + 1 :])) for p in range(dim)]
    # Symbols are never zero or equal, so these are tried as well, against a branch or a division on readings.
    special = [[[entry] * dim] * dim for entry in (field.zero, field.one)]
    for made, hidden in [*product([*general, *_plans(dim)], [W]), *product(general, special)]:
        readings = [[_score(a, hidden, b) for a, b in row] for row in _pairs(made, field.one)]
        _require(
            made.solve(readings, field) == hidden,
            f"with pivot {made.pivot} and signs {made.signs} the result is not W",
        )
    # With sₚ = 0 the directions have determinant 1, so no value of the signs is an exception.
    return "for every pivot, with symbols for the signs, the readings aᵢᵀWeⱼ solve to exactly W"


def _attempt(
    stage: Callable[[Solver, int], str], method: Method, dim: int, saved: list[str] | None
) -> Finding:
    try:
        return Finding(PROVED, method, stage(Solver(saved), dim))
    except _Refuted as error:
        return Finding(REFUTED, method, str(error))
    except Undecided as error:
        return Finding(UNDECIDED, method, str(error))
    except (ZeroDivisionError, LookupError, DMError) as error:
        return Finding(REFUTED, method, f"it raises {type(error).__name__}: {error}")
    except (TypeError, AttributeError, ValueError) as error:
        return Finding(UNDECIDED, method, f"it does more than arithmetic and comparisons: {error}")


def verdict(dim: int, saved: list[str] | None = None) -> LessonVerdict:
    attempt = partial(_attempt, dim=dim, saved=saved)
    lemma = Checker(saved).check(undoes)
    findings = [
        ("one token", attempt(_values, Method.SYMPY)),
        ("pivot_of", attempt(_pivot, Method.Z3)),
        ("sign_for", attempt(_signs, Method.Z3)),
        ("Plan.for_values", attempt(_assembly, Method.Z3)),
        ("Plan.direction", attempt(_directions, Method.Z3)),
        ("Plan.column_probes, probe, attention_weight", attempt(_probes, Method.SYMPY)),
        (text(undoes.claim), lemma),
        ("Plan.solve", attempt(_solution, Method.SYMPY)),
    ]
    claim = (
        f"From exact answers, the shipped probe plan recovers every real W and v ≠ 0 of width {dim} in "
        f"{dim * dim + dim} queries, for all probe lengths α, β > 0 and every threshold weak in (0, 1]."
    )
    return LessonVerdict("learner", claim, Method.SYMPY, findings)
