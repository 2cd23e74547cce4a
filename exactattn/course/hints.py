"""Why a step failed. Each hint names a change, and the step has been proved with that change made."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from exactattn.prover.checking import Checker
from exactattn.prover.findings import REFUTED, Finding
from exactattn.prover.lesson import Checkable, Method, Step
from exactattn.prover.notation import text
from exactattn.prover.terms import Term, is_symbol, ne, parts, substituted
from exactattn.prover.writing import written_args, written_parts

_MOST_TRIED = 4  # of each kind of change, since each costs a proof


def _transposed(x: Term, matrix: Term) -> Term:
    """x with the matrix transposed where it is written, and not within the definitions that x calls."""
    if x == matrix:
        return x.T
    shown = written_args(x)
    return replace(x, args=(*(_transposed(arg, matrix) for arg in shown), *x.args[len(shown) :]))


def transpositions(x: Term) -> Iterator[tuple[Term, str]]:
    """x with one of its square matrices transposed, and the hint to give if that mends it."""
    symbols = dict.fromkeys(filter(is_symbol, written_parts(x)))
    for matrix in (s for s in symbols if s.shape and s.shape[0] == s.shape[1]):
        name = text(matrix)
        yield _transposed(x, matrix), f"You have transposed {name}. Check what stands on each side of {name}."


def _suppositions(step: Step) -> Iterator[tuple[Term, str]]:
    """Hypotheses that are easily forgotten: those of the steps used, and that a cancelled factor is not 0."""
    for used in step.instances:
        for hypothesis in used.step.given:
            needed = substituted(hypothesis, used.changes)
            yield needed, f"A step that you use supposes {text(needed)}. Add that hypothesis."
    for source in [*step.given, *(used.statement for used in step.instances)]:
        for factor in (x for product in parts(source) if product.op == "*" for x in product.args):
            if not factor.shape and factor.op in ("dot", "symbol", "call"):
                name = text(factor)
                yield ne(factor, 0), f"You divided by {name}, which can be 0. Add the hypothesis {name} ≠ 0."


def _mends(step: Step, refuted: bool) -> Iterator[tuple[dict[str, Any], str]]:
    """Changes to the fields of the step, each with its hint."""
    if not refuted and step.method is Method.SYMPY:
        yield {"method": Method.Z3}, "True, but an identity does not reason from hypotheses. Write deduction."
    if not refuted and step.method is Method.Z3:
        yield {"method": Method.SYMPY}, "True, but not shown from these steps. It is algebra: write identity."
    for claim, hint in list(transpositions(step.claim))[:_MOST_TRIED]:
        yield {"claim": claim}, hint
    missing = [
        (needed, hint) for needed, hint in dict(_suppositions(step)).items() if needed not in step.given
    ]
    for needed, hint in missing[:_MOST_TRIED]:
        yield {"given": (needed, *step.given), "numbers": {}}, hint


class Tutor(Checker):
    """A checker that adds a hint to what it finds wrong, where a small change would mend the step."""

    def _find(self, step: Checkable) -> Finding:
        finding = super()._find(step)
        if finding or finding.hint or not isinstance(step, Step) or step.method is Method.CITED:
            return finding
        return replace(finding, hint=_first_mend(step, finding.status == REFUTED))


def _first_mend(step: Step, refuted: bool) -> str:
    checker = Checker()
    for changes, hint in _mends(step, refuted):
        try:
            mended = replace(step, **changes)
        except TypeError:  # an earlier step's hypothesis may use a name of this one for another thing
            continue
        if checker.check(mended):
            return hint
    return ""


def check(step: Checkable) -> Finding:
    """Check one step afresh, along with everything beneath it."""
    if not isinstance(step, Checkable):
        raise TypeError('check takes a step, such as identity("why", eq(x, y)) or deduction("why", x < y)')
    return Tutor().check(step)
