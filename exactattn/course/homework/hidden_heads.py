"""How the labs try a student's function on hidden heads, and judge what it returned."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactattn.course.results import Feedback
from exactattn.display.parameters import entry_text
from exactattn.errors import InputError, quote
from exactattn.models import Head
from exactattn.numbers.matrices import Array
from exactattn.oracle.public import Ask
from exactattn.prover.terms import Term
from exactattn.recovery.options import Options
from exactattn.recovery.pipeline import by_hand, run
from exactattn.recovery.setup import open_target
from exactattn.verification.checking import check

TOLERANCE = 1e-6
_DEBUG = 'Hide this head yourself, with exactattn.open_oracle({"W": ..., "v": ...}), and print each step.'
_WIDTHS = (2, 3, 4)
_ENTRIES = sorted({Fraction(p, q) for q in range(3, 10) for p in range(-q, q + 1) if p})


@dataclass(frozen=True)
class Case:
    """A hidden head, and two vectors for a lab that needs them. Neither v₁ nor a·v is 1, to expose slips."""

    W: Array
    v: Array
    a: Array
    b: Array

    @property
    def head(self) -> Head:
        return Head(self.W, self.v)


def _hidden(head: Any) -> Ask:
    return by_hand(open_target(head, Options(), learning=False), Options())


def _case(rng: random.Random, dim: int, zeros: int) -> Case:
    W = np.array(rng.sample(_ENTRIES, dim * dim)).reshape(dim, dim)
    v = np.array(rng.sample([x for x in _ENTRIES if abs(x) < 1], dim))
    v[rng.sample(range(dim), zeros)] = Fraction(0)
    a, b = (np.array(rng.choices((-1, 1, 2), k=dim)) for _ in "ab")
    telling = a @ v not in (0, 1) and b @ v != 0 and 0 != a @ W @ b != b @ W @ a
    return Case(W, v, a, b) if telling else _case(rng, dim, zeros)


def cases(seed: int, with_zeros: bool = False) -> list[Case]:
    rng = random.Random(seed)
    return [_case(rng, dim, dim - 1 - (dim == 4) if with_zeros else 0) for dim in _WIDTHS]


def _numbers(value: Any) -> Any:
    """The value as floats in nested lists, or words that say what it is instead."""
    if any(isinstance(entry, Term) for entry in np.array(value, dtype=object).flat):
        return "a formula; on numbers use math.log and math.exp, and not log and exp"
    try:
        return np.array(value, dtype=float).tolist()
    except (TypeError, ValueError):
        return quote(value)


def _shown(array: Any) -> str:
    if np.ndim(array):
        return f"[{', '.join(map(_shown, array))}]"
    return entry_text(array) if np.isfinite(float(array)) else str(array)


def _near(found: Any, truth: Any) -> bool:
    expected = np.array(truth, dtype=float)
    return np.shape(found) == expected.shape and bool(np.all(np.abs(found - expected) <= TOLERANCE))


@dataclass(frozen=True)
class Learning:
    """A function of the oracle must return `truth` within a budget. `slips` maps hints to wrong results."""

    wanted: str
    truth: Callable[[Case], Any]
    budget: Callable[[int], int]
    slips: Callable[[Case], dict[str, Any]]
    thrift: str
    takes_vectors: bool = False
    with_zeros: bool = False

    def record(self, function: Any, seed: int) -> Any:
        runs = []
        for case in cases(seed, self.with_zeros):
            ask = _hidden(case.head)
            result = function(ask, case.a.copy(), case.b.copy()) if self.takes_vectors else function(ask)
            if result is None or result is ...:
                return None
            runs.append([_numbers(result), ask.queries])
        return runs

    def judge(self, runs: Any, seed: int) -> Feedback:
        if runs is None:
            return Feedback("unanswered", f"the function must return {self.wanted}")
        for case, (found, queries) in zip(cases(seed, self.with_zeros), runs, strict=True):
            dim, truth = len(case.v), self.truth(case)
            if isinstance(found, str) or np.shape(found) != np.shape(truth):
                what = found if isinstance(found, str) else _shown(found)
                return Feedback("not asked", f"return {self.wanted}; at width {dim} you returned {what}")
            if not _near(found, truth):
                hint = next((hint for hint, slip in self.slips(case).items() if _near(found, slip)), _DEBUG)
                vectors = f", a = {_shown(case.a)}, b = {_shown(case.b)}" if self.takes_vectors else ""
                head = f"W = {_shown(case.W)}, v = {_shown(case.v)}{vectors}"
                return Feedback(
                    "false", f"for {head} you returned {_shown(found)}, not {_shown(truth)}", hint
                )
            if queries > (most := self.budget(dim)):
                spent = f"right, but with {queries} queries at width {dim}, where {most} suffice"
                return Feedback("not asked", spent, self.thrift)
        return Feedback("correct", f"tested on {len(runs)} hidden heads, within the budget of queries")


def record_certificates(learner: Any, seed: int) -> Any:
    runs = []
    for case in cases(seed):
        if (model := learner(_hidden(case.head))) is None or model is ...:
            return None
        options = Options(learner=lambda ask, model=model: model)
        result = run(open_target(case.head, options), options, certifying=True)
        runs.append([result.status, bytes(result.certificate or b"").decode()])
    return runs


def judge_certificates(runs: Any, seed: int) -> Feedback:
    if runs is None:
        return Feedback("unanswered", 'the function must return {"W": ..., "v": ...}')
    for case, (status, certificate) in zip(cases(seed), runs, strict=True):
        if not certificate:
            hint = "Do W and v pass the lab of “probes”? Is the largest denominator large enough?"
            return Feedback("false", f"at width {len(case.v)}, certify says {quote(status)}", hint)
        checked = check(certificate.encode())
        if not checked:
            raise InputError("the checker rejects the certificate")
        head = checked.models["model"].heads[0]
        if not (np.array_equal(head.W, case.W) and np.array_equal(head.v, case.v)):
            hint = "A float is near the entry. Fraction(x).limit_denominator(9) is the entry itself."
            return Feedback("not asked", "the certificate only puts your model near the hidden head", hint)
    return Feedback("correct", f"the checker accepts exact certificates for {len(runs)} hidden heads")
