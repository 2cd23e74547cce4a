"""An answer as Python, in the names that its exercise offers."""

from collections.abc import Mapping

from exactattn.prover.lesson import Exercise
from exactattn.prover.terms import Function, Like, Term, term

_INFIX = ("+", "-", "*", "/")
_FUNCTIONS = {"max": "maximum", "min": "minimum"}


def as_python(exercise: Exercise, answer: Like) -> str:
    """Source for this answer, given `exercise.names` and the names of `exactattn.lessons`."""
    return _spelled(term(answer), {meaning: name for name, meaning in exercise.names.items()})


def _spelled(x: Term, names: Mapping[Term | Function, str]) -> str:
    if x in names:
        return names[x]
    if x.op == "number":
        return str(x.data) if x.data.denominator == 1 else f'term("{x.data}")'
    if x.op in ("symbol", "integer"):
        return str(x.data)
    args = [_spelled(arg, names) for arg in x.args]
    tight = [
        f"({source})"
        if arg not in names and (arg.op in (*_INFIX, "neg", "power") or source[0] == "-")
        else source
        for arg, source in zip(x.args, args, strict=True)
    ]
    if x.op in (*_INFIX, "power") and all(arg.op == "number" for arg in x.args):
        tight[0] = f"term({args[0]})"  # Python would divide two integers into a float
    if x.op in _INFIX:
        return f"{tight[0]} {x.op} {tight[1]}"
    if x.op == "call":
        return f"{names.get(x.data, x.data.template)}({', '.join(args[: len(x.data.parameters)])})"
    if x.op == "matrix":
        width = int(x.shape[1])
        rows = (", ".join(args[k : k + width]) for k in range(0, len(args), width))
        return f"term([{', '.join(f'[{row}]' for row in rows)}])"
    affixed = {"neg": f"-{tight[0]}", "power": f"{tight[0]}**{x.data}", "transpose": f"{tight[0]}.T"}
    return affixed.get(x.op, f"{_FUNCTIONS.get(x.op, x.op)}({', '.join(args)})")
