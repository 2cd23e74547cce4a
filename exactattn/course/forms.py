"""The form under an exercise in the book, with all that its script needs to test an answer."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from exactattn.course.answers import longest_answer, numbers_against
from exactattn.course.page import as_printed
from exactattn.course.typed import proving_command
from exactattn.display.hypertext import render
from exactattn.prover.checking import numbers_for
from exactattn.prover.lesson import Exercise, Lesson
from exactattn.prover.notation import MATHML, pieces, text
from exactattn.prover.terms import Function, Numbers, Term, is_symbol, symbols_of, term, unfolded

Tree = list[Any]  # [operation, *arguments], as scripts/values.js evaluates it

# The first size that is a letter. Later ones are larger, so that a product that does not fit fails.
_LEAST_SIZE = 2


def _tree(x: Term) -> Tree:
    if is_symbol(x):
        return ["symbol", x.data]
    if x.op == "number":
        return ["number", float(x.data)]
    if x.op == "call":
        return _tree(unfolded(x))
    args = [*map(_tree, x.args)]
    if x.op == "matrix":
        width = int(x.shape[1])
        return ["matrix", *(args[k : k + width] for k in range(0, len(args), width))]
    return [x.op, *args, *([x.data] if x.op == "power" else [])]


def _in_words(letter: str) -> str:
    """Such as tau for τ."""
    name = unicodedata.name(letter, "")
    return name.split()[-1].lower().replace("lamda", "lambda") if name.startswith("GREEK SMALL") else letter


def _spellings(python: str, meaning: Term | Function) -> Iterator[str]:
    """How a student may type a name, with ' for a prime and no spaces."""
    whole = as_printed(meaning).replace(" ", "")
    template = (
        meaning.template if isinstance(meaning, Function) else getattr(meaning.data, "template", meaning.data)
    )
    names = [python, whole.partition("(")[0], str(template).partition("(")[0]]
    arguments = ["", whole[whole.index("(") :]] if isinstance(meaning, Term) and "(" in whole else [""]
    for name in (
        names if is_symbol(meaning) or isinstance(meaning, Function) or meaning.op == "call" else [python]
    ):
        primed = name.replace("′", "'")
        for letters in (primed, "".join(map(_in_words, primed))):
            for spelling in (letters, letters.replace("_", ""), re.sub(r"'(.+)", r"\1'", letters)):
                yield from (spelling + rest for rest in arguments)


def _name(python: str, meaning: Term | Function) -> dict[str, Any]:
    return {
        "python": python,
        "printed": as_printed(meaning),
        "spellings": list(dict.fromkeys(_spellings(python, meaning))),
        "tree": _tree(meaning.body if isinstance(meaning, Function) else meaning),
        **({"parameters": [x.data for x in meaning.parameters]} if isinstance(meaning, Function) else {}),
    }


def _key(python: str, meaning: Term | Function) -> tuple[str, str, str]:
    """For the button that types a name: what it types, its label, and its MathML."""
    if isinstance(meaning, Function):
        shown = Term("symbol", data=meaning.template.partition("(")[0])
        return f"{text(shown)}(", as_printed(meaning), "".join(pieces(shown, MATHML))
    printed = as_printed(meaning)
    typed = printed if printed.replace(" ", "").replace("′", "'") in _spellings(python, meaning) else python
    return typed, printed, "".join(pieces(meaning, MATHML))


def _symbols(exercise: Exercise) -> list[Term]:
    meanings = exercise.names.values()
    unwritten = [x for f in meanings if isinstance(f, Function) for x in f.symbols[len(f.parameters) :]]
    written = [x for x in meanings if isinstance(x, Term)]
    return symbols_of(*written, *unwritten, exercise.solution.claim, *exercise.given)


def _points(exercise: Exercise, symbols: list[Term]) -> Iterator[Numbers]:
    """Its own numbers, and some that refute wrong answers. Random points seldom find those."""
    answer = term(exercise.answer)
    wrong = [*(term(slip.answer) for slip in exercise.slips), 2 * answer]
    starts = [exercise.numbers, *(numbers_against(exercise, exercise.filled(x)) for x in wrong)]
    everything = [*exercise.given, *(Term("=", (x, x)) for x in symbols)]
    found = (numbers_for(everything, start) for start in starts if start is not None)
    yield from (numbers for numbers in found if numbers is not None)


def _conjuncts(claim: Term) -> Iterator[Term]:
    if claim.op == "and":
        yield from (part for arg in claim.args for part in _conjuncts(arg))
    else:
        yield claim


def exercise_data(lesson: Lesson, exercise: Exercise) -> dict[str, Any]:
    symbols = _symbols(exercise)
    letters = dict.fromkeys(size for x in symbols for size in x.shape if isinstance(size, str))
    sizes = {letter: size for size, letter in enumerate(letters, _LEAST_SIZE)}
    points = {repr(numbers): numbers for numbers in _points(exercise, symbols)}
    address = os.path.basename(lesson.address)  # the author's folder is no business of readers
    return {
        "names": [_name(*each) for each in exercise.names.items()],
        "symbols": {
            x.data: {
                "printed": text(x),
                "shape": [sizes.get(str(n), n) for n in x.shape],
                "whole": x.op == "integer",
            }
            for x in symbols
        },
        "given": [{"tree": _tree(x), "symbols": [s.data for s in symbols_of(x)]} for x in exercise.given],
        "claims": [*map(_tree, _conjuncts(exercise.goal))],
        "answer": _tree(term(exercise.answer)),
        "slips": [{"tree": _tree(term(slip.answer)), "hint": slip.hint} for slip in exercise.slips],
        "points": [{x.data: _tree(term(value)) for x, value in each.items()} for each in points.values()],
        "unique": exercise.unique,
        "longest": longest_answer(exercise),
        "command": proving_command(address, lesson.exercises.index(exercise) + 1),
    }


def form_html(lesson: Lesson, exercise: Exercise) -> str:
    return render(
        "exactattn.course",
        "form.html",
        number=lesson.exercises.index(exercise) + 1,
        data=json.dumps(exercise_data(lesson, exercise), ensure_ascii=False, separators=(",", ":")),
        keys=[_key(*each) for each in exercise.names.items()],
    )
