"""Questions for z3, over the real numbers.

z3 knows no exp. Each exp(t) becomes an unknown, tied down by instances of four facts: exp is positive,
is strictly increasing, lies above its tangent at 0, and undoes log. So `unsat` is a proof, while `sat` is
only a hint, to be confirmed with the true exp. A quotient by zero or the log of a negative number may
have any value, as in SMT-LIB, so whoever asks must also show that the terms are defined.
It is also told the inequalities of facts.py.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations
from typing import Any

import z3

from exactattn.prover.algebra import ARITHMETIC, Algebra
from exactattn.prover.facts import inequalities
from exactattn.prover.notation import text
from exactattn.prover.terms import Term, exp, term, unfolded
from exactattn.prover.values import RELATIONS
from exactattn.solving import Satisfiability, new_context, run_solver

# The tactics to try in turn, each with its number of z3's steps.
# The steps of nlsat get dearer as its polynomials grow: a million of them can take minutes.
EFFORT = (("smt", 100_000), ("qfnra-nlsat", 300_000))

_OPERATIONS: dict[str, Callable[..., Any]] = {
    **ARITHMETIC,
    **RELATIONS,
    "and": z3.And,
    "or": z3.Or,
    "not": z3.Not,
    "⇒": z3.Implies,
    "⇔": lambda p, q: p == q,
    "abs": lambda x: z3.If(x >= 0, x, -x),
    "max": lambda x, y: z3.If(x >= y, x, y),
    "min": lambda x, y: z3.If(x <= y, x, y),
    "sign": lambda x: z3.If(x > 0, z3.RealVal(1, x.ctx), z3.If(x < 0, -1, z3.RealVal(0, x.ctx))),
}


class _Products(Algebra):
    """Multiplies out dot products while hiding their scalars from sympy, which would cancel λ/λ."""

    def translate(self, x: Term) -> Any:
        if not x.shape and x.op != "number":
            return self.unknown(x)
        if x.op == "/":
            return self.value(x.args[0]) * self.value(1 / x.args[1])
        if x.op == "inverse":
            return self.unknown(x, self.value(x.args[0]).shape)
        return super().translate(x)


class _Encoding:
    """Terms as z3 expressions, and the facts about the unknowns that stand in for functions."""

    def __init__(self, context: Any, sealed: bool) -> None:
        self.context, self.sealed, self.products = context, sealed, _Products()
        self.unknowns: dict[Any, Any] = {}
        self.facts: list[Any] = []
        self._encoded: dict[Term, Any] = {}

    def _unknown(self, key: Any, sort: Any = z3.Real) -> Any:
        if key not in self.unknowns:
            self.unknowns[key] = sort(f"x{len(self.unknowns)}", self.context)
        return self.unknowns[key]

    def encode(self, x: Term) -> Any:
        if x not in self._encoded:
            self._encoded[x] = self._translate(x)
        return self._encoded[x]

    def _translate(self, x: Term) -> Any:
        if x.op == "number":
            return z3.RealVal(str(x.data), self.context)
        if x.op == "integer":
            return z3.ToReal(self._unknown(x, z3.Int))
        if x.op == "call":
            unopened = self.sealed and x.data.opaque and x.sort != "statement"
            return self._unknown(x) if unopened else self.encode(unfolded(x))
        if x.op == "dot":
            return self._polynomial(self.products.of_matrices("dot", *map(self.products.value, x.args)))
        if x.op == "=" and x.args[0].shape:
            return self._unknown(x, z3.Bool)
        if x.op in ("symbol", "det", "cos", "sin"):
            return self._unknown(x)
        args = [self.encode(arg) for arg in x.args]
        if x.op == "power":
            return math.prod(args * (x.data - 1), start=args[0])
        if x.op in _OPERATIONS:
            return _OPERATIONS[x.op](*args)
        y = self._encoded[x] = self._unknown(x)
        if x.op == "exp":
            self.facts += [y > 0, y >= 1 + args[0], (y > 1) == (args[0] > 0), (y < 1) == (args[0] < 0)]
        elif x.op == "log":
            self.facts.append(z3.Implies(args[0] > 0, self.encode(exp(x)) == args[0]))
        elif x.op == "sqrt":
            self.facts.append(z3.Implies(args[0] >= 0, z3.And(y >= 0, y * y == args[0])))
        return y

    def _polynomial(self, x: Any) -> Any:
        if x.is_Rational:
            return self.encode(term(str(x)))
        if x.is_Symbol:
            key = next(key for key, unknown in self.products.unknowns.items() if unknown == x)
            return self.encode(key) if isinstance(key, Term) else self._unknown(key)
        args = [self._polynomial(arg) for arg in ([x.base] * int(x.exp) if x.is_Pow else x.args)]
        return sum(args[1:], args[0]) if x.is_Add else math.prod(args[1:], start=args[0])

    def known_inequalities(self) -> list[Any]:
        return [*map(self.encode, list(inequalities(self._encoded)))]

    def pair_facts(self) -> list[Any]:
        """exp is strictly increasing, and any function gives equal values at equal arguments."""
        facts = []
        calls = [x for x in self.unknowns if isinstance(x, Term) and x.op in ("exp", "call")]
        for x, y in combinations(calls, 2):
            if (x.op, x.data) != (y.op, y.data):
                continue
            differing = [(s, t) for s, t in zip(x.args, y.args, strict=True) if s != t]
            if any(s.shape for s, _ in differing):
                continue
            pairs, X, Y = [(self.encode(s), self.encode(t)) for s, t in differing], *map(self.encode, (x, y))
            facts.append(z3.Implies(z3.And([s == t for s, t in pairs]), X == Y))
            if x.op == "exp":
                facts += [z3.Implies(s < t, X < Y) for s, t in pairs]
                facts += [z3.Implies(s > t, X > Y) for s, t in pairs]
        return facts


@dataclass(frozen=True)
class Answer:
    """What z3 said, and after `sat` the numbers that it suggests."""

    result: Satisfiability
    hint: dict[Term, Fraction] = field(default_factory=dict)


class Solver:
    """Has a z3 context of its own, so that threads share nothing. `saved` receives SMT-LIB text."""

    def __init__(self, saved: list[str] | None = None) -> None:
        self._context, self._saved = new_context(), saved
        self._answers: dict[tuple[tuple[Term, ...], bool], Answer] = {}

    def ask(self, claims: Sequence[Term], *, sealed: bool = False) -> Answer:
        """Can all the claims hold at once? `sealed` leaves opaque functions unopened."""
        key = tuple(claims), sealed
        if key not in self._answers:
            self._answers[key] = self._ask(*key)
        return self._answers[key]

    def _ask(self, claims: Sequence[Term], sealed: bool) -> Answer:
        encoding = _Encoding(self._context, sealed)
        assertions = [*map(encoding.encode, claims), *encoding.known_inequalities()]
        assertions += [*encoding.pair_facts(), *encoding.facts]
        for tactic, effort in EFFORT:
            solver = z3.Tactic(tactic, self._context).solver()
            solver.add(assertions)
            if (result := run_solver(solver, effort)) != "unknown":
                break
        if self._saved is not None:
            self._saved.append(_smtlib(assertions, claims, encoding, result))
        if result != "sat":
            return Answer(result)
        model, hint = solver.model(), {}
        for x, unknown in encoding.unknowns.items():
            if isinstance(x, Term) and x.op in ("symbol", "integer"):
                value = model.eval(unknown, model_completion=True)
                hint[x] = Fraction((value.approx(20) if z3.is_algebraic_value(value) else value).as_string())
        return Answer(result, hint)


def _smtlib(assertions: Sequence[Any], claims: Sequence[Term], encoding: _Encoding, result: str) -> str:
    notes = ["Can all of these hold at once?", *(f"  {text(claim)}" for claim in claims)]
    notes += [
        f"{unknown} is {text(x) if isinstance(x, Term) else 'a product of vectors and matrices'}"
        for x, unknown in encoding.unknowns.items()
    ]
    if encoding.sealed:
        notes.append("Definitions are left unopened. Unless this is unsat, the next query opens them.")
    printer = z3.Solver(ctx=encoding.context)  # one that has run adds commands that only z3 knows
    printer.add(assertions)
    head = "".join(f"; {note}\n" for note in [*notes, f"z3 answered: {result}"])
    return f"{head}(set-logic ALL)\n{printer.sexpr()}(check-sat)\n"
