"""The names within claims. A claim is read as it is printed, so no name may mislead."""

import re
from collections.abc import Iterable, Iterator

from exactattn.prover.notation import WORDS, outline
from exactattn.prover.terms import Function, Term, is_symbol, parts, term

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ"
_NAME = rf"(?![\d_])(?:(?![{_RAISED}])[\w′'])+"
_TEMPLATE = re.compile(rf"({_NAME})(\((?:\{{\d\}}|[][,; ])+\))?")  # such as W_ij or f([{0}; {1}])

Use = tuple[str, object]  # how something is written, and what that means


def _require_plain(template: str) -> None:
    found = _TEMPLATE.fullmatch(template)
    if not found or found[1] in WORDS:
        raise TypeError(f"{template} would read as something else; use a name such as x, W_ij or σ({{0}})")


def _require_one_meaning(uses: Iterable[Use]) -> None:
    meanings: dict[str, object] = {}
    for name, meaning in uses:
        if meanings.setdefault(outline(name), meaning) != meaning:
            raise TypeError(f"two different things are written {name}; rename one of them")


def _definition(function: Function) -> object:
    return function.template, function.parameters, function.body


def _require_all_shown(call: Term) -> None:
    """A reader takes each symbol that a call leaves unwritten to be the one in its definition."""
    template = call.data.template
    for k, (symbol, arg) in enumerate(zip(call.data.symbols, call.args, strict=True)):
        if arg != symbol and f"{{{k}}}" not in template:
            raise TypeError(
                f"{template} does not show that its {symbol.data} was replaced; make that an argument"
            )


def _uses(claim: Term) -> Iterator[Use]:
    for x in parts(claim):
        if is_symbol(x):
            if x.data != "?":  # the blank of an exercise
                _require_plain(x.data)
            yield x.data, x
        elif x.op == "call":
            template, body = x.data.template, x.data.body
            is_zero_matrix = template == "0" and body.op == "*" and body.args[0] == term(0)
            if not is_zero_matrix:
                _require_plain(template)
            _require_all_shown(x)
            yield template, _definition(x.data)


def require_clear_names(claims: Iterable[Term]) -> None:
    """Refuse a name that reads as a formula or a number, and two things that would print alike."""
    _require_one_meaning(use for claim in claims for use in _uses(claim))


def require_one_definition(terms: Iterable[Term]) -> None:
    """Refuse two functions that would print alike, wherever these terms call them."""
    functions = dict.fromkeys(x.data for whole in terms for x in parts(whole) if x.op == "call")
    _require_one_meaning((function.template, _definition(function)) for function in functions)
