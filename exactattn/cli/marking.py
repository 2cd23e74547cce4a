"""The command mark."""

from typing import Annotated

import typer

from exactattn.cli.endings import Result
from exactattn.cli.running import Json, Timeout, carry_out, option
from exactattn.progress import Progress


def mark(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Returned notebooks, or folders that hold them.")
    ],
    lesson: Annotated[
        list[str] | None, option("FILE.py", "A lesson of your own that you set. May be repeated.")
    ] = None,
    seed: Annotated[int, option("S", "Chooses the hidden heads on which labs are tried.")] = 1,
    cell_timeout: Annotated[int, option("SECONDS", "Leave out a cell or a lab that runs longer.")] = 30,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="The notebooks are your own: run them with no sandbox.")
    ] = False,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Mark returned homework. The students' code runs in a sandbox, which needs bubblewrap.

    The checks come from the lessons, and not from the returned files. Exit 3 if a notebook needs your eye.
    """

    def work(progress: Progress) -> Result:
        from exactattn.course.homework import marking

        result = marking.mark(paths, lesson or [], seed, cell_timeout, trusted, progress)
        return Result(repr(result), result.to_json() if json else None, result.status)

    carry_out(work, timeout, json)
