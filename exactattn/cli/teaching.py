"""The commands prove and explain."""

from typing import Annotated

import typer

import exactattn
from exactattn.cli.endings import Result
from exactattn.cli.running import Json, Timeout, carry_out
from exactattn.errors import InputError
from exactattn.progress import Progress

LessonName = Annotated[
    str | None,
    typer.Argument(
        metavar="[LESSON]",
        help="One that `exactattn explain` lists, or your own FILE.py, which is run. Default: all.",
    ),
]


def prove(
    lesson: LessonName = None,
    dim: Annotated[
        int | None,
        typer.Option(metavar="D", help="Prove the learner's probe plan right for every head of width D."),
    ] = None,
    smtlib: Annotated[str | None, typer.Option(metavar="DIR", help="Save the questions put to z3.")] = None,
    answer: Annotated[
        str | None,
        typer.Option(metavar="FORMULA", help="Prove your answer to an exercise, such as 'a.T @ W @ b'."),
    ] = None,
    exercise: Annotated[int | None, typer.Option(metavar="K", help="Which exercise it answers.")] = None,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Run the derivations, and check every step."""

    def work(progress: Progress) -> Result:
        if answer is None and exercise is not None:
            raise InputError("--exercise says which exercise --answer is for; add that")
        if answer is not None and (dim is not None or smtlib is not None):
            raise InputError("--answer checks one exercise; leave out --dim and --smtlib")
        progress("proving", 0, None)
        from exactattn.course.api import prove_answer

        result = (
            exactattn.prove(lesson, dim=dim, smtlib=smtlib)
            if answer is None
            else prove_answer(lesson, exercise, answer)
        )
        return Result(repr(result), result.to_json() if json else None, result.status)

    carry_out(work, timeout, json, [smtlib])


def explain(
    lesson: LessonName = None,
    solution: Annotated[bool, typer.Option("--solution", help="Show the solution of the exercise.")] = False,
    html: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write a book that needs no network.")
    ] = None,
    notebooks: Annotated[str | None, typer.Option(metavar="DIR", help="Write Jupyter notebooks.")] = None,
    homework: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Write notebooks with cells to fill in, and no solutions."),
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print lecture notes, as a LaTeX document.")] = False,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Teach a derivation step by step, or list the lessons."""

    def work(progress: Progress) -> Result:
        progress("checking the steps", 0, None)
        result = exactattn.explain(
            lesson, solution=solution, html=html, notebooks=notebooks, homework=homework, latex=latex
        )
        return Result(repr(result), result.to_json() if json else None, result.status)

    carry_out(work, timeout, json, [html, notebooks, homework])
