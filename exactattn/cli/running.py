"""What every command shares: clean output, progress, a time limit, and exits without a traceback."""

import io
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from typing import Annotated, Any, NoReturn

import typer

from exactattn.cli.endings import Failure, Result, announce, failure_of
from exactattn.cli.outputs import check_not_standard_output
from exactattn.cli.supervising import handling, supervised
from exactattn.display.terminal import SPELL_OUT
from exactattn.keywords import as_flags
from exactattn.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(metavar="S", help="The same seed gives the same bytes.")]
Timeout = Annotated[str | None, typer.Option(metavar="SECONDS", help="Give up after this long, with exit 3.")]
Statement = Annotated[bool, typer.Option("--latex", help="Print a statement for a paper, in LaTeX.")]

_LONGEST_RUN = 4_000_000  # seconds; a timer cannot wait longer on every system


def option(metavar: str, text: str, hidden: bool = False) -> Any:
    return typer.Option(metavar=metavar, help=text, hidden=hidden)


def _on_broken_pipe(action: signal.Handlers) -> AbstractContextManager[None]:
    return handling({signal.SIGPIPE: action} if hasattr(signal, "SIGPIPE") else {})


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
        tasks = {"": bar.add_task("starting", total=None)}

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[stage] = bar.add_task(stage, total=total)
            bar.update(tasks[stage], completed=done, description=f"{stage} {done:,}" if done else stage)

        yield update


def _deadline(timeout: str | None) -> float | None:
    if timeout is None:
        return None
    start = time.monotonic()
    from exactattn.numbers.arguments import positive
    from exactattn.numbers.scalars import to_fraction

    seconds = to_fraction(positive(timeout, "--timeout"))
    return start + (float(seconds) if seconds < _LONGEST_RUN else _LONGEST_RUN)


def _owns_the_process() -> bool:
    """False when a program runs a command with a stream of its own in place of standard output."""
    try:
        return sys.stdout.fileno() == 1
    except (OSError, AttributeError):
        return False


def carry_out(
    work: Callable[[Progress], Result], timeout: str | None, as_json: bool, outputs: Sequence[str | None] = ()
) -> NoReturn:
    """Do a command's work within the time limit, print its ending, and exit.

    `outputs` are the files and folders that it may write.
    """
    deadline, owned = _deadline(timeout), _owns_the_process()
    written, stream = [path for path in outputs if path is not None], sys.stdout
    if owned and as_json:
        check_not_standard_output(written)

    def quiet_work(spent: Callable[[int], None]) -> Result:
        if owned and as_json:
            os.dup2(2, 1)  # for good: subprocesses, C code, threads and exit handlers all write there
        # A download may lose its socket, which must not end the process.
        with redirect_stdout(sys.stderr), _on_broken_pipe(signal.SIG_IGN), _progress_bar() as show:

            def progress(stage: str, done: int, total: int | None) -> None:
                if stage == "asking":
                    spent(done)
                show(stage, done, total)

            return work(progress)

    may_fork = owned and hasattr(os, "fork")
    if owned and as_json and not may_fork:
        stream = os.fdopen(os.dup(1), "w")
    ending = supervised(quiet_work, deadline, written, may_fork)
    raise typer.Exit(announce(ending, as_json, stream))


def _prepare_streams() -> None:
    """A closed stream becomes the null device, or the next file to be opened would take its place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)  # the lowest that is free, so the closed one
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal that cannot show σ or − must not drop it
            stream.reconfigure(errors=SPELL_OUT)


def _drop_unwritten() -> None:
    """What could not be written must not be tried again at exit, where it would change the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _failure_outside_the_work(error: BaseException) -> Failure:
    if isinstance(error, typer.Abort):
        return failure_of(KeyboardInterrupt())
    if hasattr(error, "format_message"):  # typer's usage errors, whose class it keeps private
        return Failure(f"{error.format_message()} (see --help)")
    if isinstance(error, OSError) and not error.filename:  # such as --help to a full disk
        return Failure(str(error.strerror))
    return failure_of(error)


def run(app: typer.Typer) -> NoReturn:
    _prepare_streams()
    try:
        # A closed pipe ends the program quietly, and not with a verdict's exit code.
        with _on_broken_pipe(signal.SIG_DFL), as_flags():
            code = app(prog_name="exactattn", standalone_mode=False)
    except BaseException as error:
        if not sys.argv[1:] and hasattr(error, "format_message"):  # with no arguments, the error is the help
            with suppress(OSError):
                print(error.format_message(), file=sys.stderr)
            code = 2
        else:
            code = announce(_failure_outside_the_work(error), "--json" in sys.argv, sys.stdout)
    _drop_unwritten()
    sys.exit(code or 0)
