"""Pages as Jupyter notebooks, and `work_through`, which their cells call."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from exactattn.course.catalogue import module_of
from exactattn.course.lesson_files import travelling_copy
from exactattn.course.page import Page
from exactattn.display.blocks import Block
from exactattn.display.markdown import prose_markdown, to_markdown
from exactattn.errors import InputError, quote
from exactattn.prover.lesson import Checkable, Example, Exercise, Lesson, Plot
from exactattn.prover.notation import text
from exactattn.prover.terms import term
from exactattn.prover.values import Values

Cell = dict[str, Any]


def _outline(value: Any) -> list[Any] | None:
    return [*map(_outline, value)] if isinstance(value, list) else None


def work_through(example: Example, numbers: Mapping[str, Any]) -> None:
    """Print what the example shows, with these numbers in place of its own."""
    symbols = {symbol.data: symbol for symbol in example.numbers}
    if strangers := [name for name in numbers if name not in symbols]:
        raise InputError(f"the example has no symbol {quote(strangers[0])}; it has {', '.join(symbols)}")
    for name, value in numbers.items():
        own = example.numbers[symbols[name]]
        if _outline(value) != _outline(own):
            raise InputError(f"{name} = {quote(value)}: expected the same shape as {own}")
    values = Values({**example.numbers, **{symbols[name]: term(x) for name, x in numbers.items()}})
    for x in example.showing:
        print(text(values.equation(x)) if values.defined(x) else f"{text(x)} is undefined")


def text_cell(blocks: Sequence[Block]) -> Cell:
    return {"cell_type": "markdown", "source": "\n\n".join(map(to_markdown, blocks))}


def code_cell(*lines: str) -> Cell:
    return {"cell_type": "code", "source": "\n".join(lines), "execution_count": None, "outputs": []}


def _attempt(lesson: Lesson, exercise: Exercise) -> Cell:
    return code_cell(
        "from exactattn.lessons import *",
        "",
        f"exercise = LESSON.exercises[{lesson.exercises.index(exercise)}]",
        *([f"[{', '.join(exercise.names)}] = exercise.names.values()"] if exercise.names else []),
        "# Put your answer in place of the dots. Write aᵀWb as a.T @ W @ b, and a fraction as term('2/3').",
        "check_answer(exercise, ...)",
    )


def _rerun(page: Page, step: Checkable | Plot | Exercise) -> Cell:
    if isinstance(step, Exercise):
        return _attempt(page.lesson, step)
    if isinstance(step, Plot):
        return code_cell(f"SVG(svg(LESSON.body[{page.lesson.body.index(step)}]))")
    if not isinstance(step, Example):
        return code_cell(f"check(LESSON.steps[{page.lesson.steps.index(step)}])")
    name = "LESSON.example" if step is page.lesson.example else "LESSON.false_variant"
    numbers = (f"    {symbol.data!r}: {value!r}," for symbol, value in step.numbers.items())
    advice = "# Change the numbers and run again. Write a fraction as '2/3'."
    return code_cell(advice, "numbers = {", *numbers, "}", f"work_through({name}, numbers)")


def document(cells: Sequence[Cell], **metadata: Any) -> str:
    """The text of an .ipynb file."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    data = {
        "cells": [{"id": f"cell-{index}", "metadata": {}, **cell} for index, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, **metadata},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def _loading(lesson: Lesson) -> list[str]:
    if copy := list(travelling_copy(lesson)):
        return ["from exactattn.lessons import load_lesson", "", f"LESSON = load_lesson({copy[0]!r})"]
    return [f"from {module_of(lesson.name)} import LESSON"]


def notebook(page: Page) -> str:
    lesson = page.lesson
    cells = [
        {"cell_type": "markdown", "source": f"# {prose_markdown(lesson.title)}\n\n{page.standing}"},
        code_cell(
            "from IPython.display import SVG",
            "",
            "import exactattn",
            "from exactattn.lessons import check, svg, work_through",
            *_loading(lesson),
        ),
    ]
    waiting: list[Block] = []
    for passage in page.passages:
        waiting += passage.blocks
        if passage.subject is not None:
            cells += [text_cell(waiting), _rerun(page, passage.subject)]
            waiting = []
    folded = f"<details><summary>Solution</summary>\n\n{text_cell(page.solution)['source']}\n\n</details>"
    cells += [text_cell(waiting)] if waiting else []
    cells.append({"cell_type": "markdown", "source": folded})
    cells.append(code_cell("result = exactattn.prove(LESSON)", "assert result, result", "result"))
    return document(cells)
