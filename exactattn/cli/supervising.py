"""Running a command's work so that a time limit or Ctrl-C ends it, whatever it is doing.

Python handles a signal only between its own instructions, so never inside z3 or flint, and a user's
function may swallow the KeyboardInterrupt or end the process. So the work runs in a child process, in a
group that also holds whatever it starts. The parent keeps the time, and alone prints the ending.
"""

import _thread
import gc
import mmap
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import typer

from exactattn.cli.endings import INTERRUPTED, Ending, Failure, Result, failure_of, notes_of
from exactattn.errors import listed
from exactattn.files import remove_drafts, versions

Work = Callable[[Callable[[int], None]], Result]  # is given a function to tell the queries spent so far

_STOPS = (signal.SIGINT, signal.SIGTERM)
_GLANCE = 0.01  # seconds between looks at the worker
_GRACE = 1.0  # seconds in which an interrupted worker can unwind, and say what it spent
_TIDYING = 10.0  # seconds for the exit handlers and threads of users' code, once the work is done
_TIMED_OUT = Failure("ran out of time; raise --timeout", "undecided")


@contextmanager
def handling(handlers: Mapping[signal.Signals, Any]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _attempt(work: Work, queries: memoryview) -> Ending:
    """The work's ending. Once interrupted it has no result, since users' code may have swallowed that."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def in_finaliser(failure: Any) -> None:  # z3 runs many, and Python would print the interruption
        if not interrupted:
            sys.__unraisablehook__(failure)

    def spent(count: int) -> None:
        queries[0] = count

    sys.unraisablehook = in_finaliser
    try:
        with handling(dict.fromkeys(_STOPS, interrupt)):
            result = work(spent)
    except BaseException as error:  # z3's bindings wrap a KeyboardInterrupt in an error of their own
        return replace(INTERRUPTED, notes=notes_of(error)) if interrupted else failure_of(error)
    return INTERRUPTED if interrupted else result


def _stopped(why: Failure, ending: Ending | None) -> Failure:
    return replace(why, notes=ending.notes) if isinstance(ending, Failure) else why


def _in_this_process(work: Work, queries: memoryview, deadline: float | None) -> Ending:
    """Without a worker, the deadline and Ctrl-C take effect only when Python code runs."""
    if deadline is None:
        return _attempt(work, queries)
    timer = threading.Timer(deadline - time.monotonic(), _thread.interrupt_main)

    def timed(spent: Callable[[int], None]) -> Result:
        try:
            timer.start()
            return work(spent)
        finally:
            timer.cancel()

    ending = _attempt(timed, queries)
    is_late = ending.status == INTERRUPTED.status and time.monotonic() >= deadline
    return _stopped(_TIMED_OUT, ending) if is_late else ending


def _may_run_users_code() -> bool:
    """A command names it as FILE.py or as module:function. Its objects may have files to close."""
    return any(".py" in word.lower() or ":" in word for word in sys.argv[1:])


def _be_worker(work: Work, queries: memoryview, parent: Connection) -> NoReturn:
    import fcntl

    os.setsid()
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    # The parent sends nothing, so its end stirs only if it dies. SIGIO then ends the whole group.
    lifeline = os.dup(parent.fileno())
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    ending = _attempt(work, queries)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, 0)
    parent.send(ending)
    if not _may_run_users_code():
        gc.freeze()  # or the exit takes a fifth of a second, to take the libraries' objects apart
    raise typer.Exit  # an ordinary exit, so that users' exit handlers run and their files are flushed


class _Watch:
    """What the parent knows of the worker."""

    def __init__(self, reports: Connection, deadline: float | None) -> None:
        self.reports, self.deadline = reports, deadline
        self.worker = 0
        self.ending: Ending | None = None
        self.exit_code: int | None = None
        self.stop: Failure | None = None

    def interrupt(self, *_: object) -> None:
        self.stop = self.stop or INTERRUPTED

    def suspend(self, *_: object) -> None:
        """Ctrl-Z reaches only the parent, which passes it on."""
        self._signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        self._signal(signal.SIGCONT)

    def _signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):  # the group is gone, or has yet to begin
            if self.worker:
                os.killpg(self.worker, number)

    def _wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        last = time.monotonic() + seconds
        while self.exit_code is None and not until() and time.monotonic() < last:
            time.sleep(_GLANCE)
            ended, status = os.waitpid(self.worker, os.WNOHANG)
            if ended:
                self.exit_code = os.waitstatus_to_exitcode(status)
            if self.ending is None and self.reports.poll():
                with suppress(EOFError, OSError):  # it died before it had reported
                    self.ending = self.reports.recv()
            if self.deadline is not None and time.monotonic() > self.deadline:
                self.stop = self.stop or _TIMED_OUT

    def follow(self) -> Ending | None:
        """The ending, or None if the worker died without one."""
        self._wait(float("inf"), until=lambda: self.ending or self.stop)
        if self.ending is None and self.stop is not None:
            self._signal(signal.SIGINT)
            self._wait(_GRACE)
            if not isinstance(self.ending, Result):  # one that was finished in time stands
                self.ending = _stopped(self.stop, self.ending)
        self._wait(_TIDYING, until=lambda: self.stop)
        self._signal(signal.SIGKILL)
        self._wait(_GRACE)
        return self.ending


def _death(exit_code: int | None) -> Failure:
    if exit_code == -signal.SIGKILL:  # to the caller, a killed worker is a killed command
        os.kill(os.getpid(), signal.SIGKILL)
    if exit_code is not None and exit_code < 0:
        cause = f"the run crashed ({signal.strsignal(-exit_code)})"
    else:
        cause = f"the target or a library ended the run with exit code {exit_code}"
    return Failure(f"{cause}; this is no verdict", "internal-error")


def _in_a_worker(work: Work, queries: memoryview, deadline: float | None, outputs: Sequence[str]) -> Ending:
    sys.stdout.flush()  # or each process would print what is pending
    ours, theirs = Pipe()
    watch = _Watch(ours, deadline)
    handlers: dict[signal.Signals, Any] = dict.fromkeys(_STOPS, watch.interrupt)
    # A caller that ignores SIGCHLD passes that on, and then no child can be waited for.
    with handling(handlers | {signal.SIGTSTP: watch.suspend, signal.SIGCHLD: signal.SIG_DFL}):
        watch.worker = os.fork()
        if not watch.worker:
            ours.close()
            _be_worker(work, queries, theirs)
        theirs.close()
        ending = watch.follow()
        remove_drafts(outputs, watch.worker)
    return ending or _death(watch.exit_code)


def supervised(work: Work, deadline: float | None, outputs: Sequence[str], may_fork: bool) -> Ending:
    """`deadline` is on the monotonic clock. `outputs` are the files and folders that the work may write.

    A failure says what the work had spent and written.
    """
    queries, before = memoryview(mmap.mmap(-1, 8)).cast("q"), versions(outputs)  # shared over a fork
    ending = (
        _in_a_worker(work, queries, deadline, outputs)
        if may_fork
        else _in_this_process(work, queries, deadline)
    )
    if isinstance(ending, Result) or ending.status == "error":
        return ending
    if queries[0] and not ending.queries:
        spent = ending.notes or (f"Queries spent: at least {queries[0]:,}.",)
        ending = replace(ending, queries=queries[0], notes=spent)
    if written := [path for path, version in versions(outputs).items() if version != before[path]]:
        ending = replace(ending, notes=(*ending.notes, f"It had already written to {listed(written)}."))
    return ending
