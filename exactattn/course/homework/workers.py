"""An object in a process of its own, which can hang or die without harm to its caller.

Calls and replies are lines of JSON, and never pickles, which would run code. Run as a program, this file is
the other side.
"""

import json
import os
import pkgutil
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from exactattn.course.homework.sandbox import sandboxed
from exactattn.files import scratch_folder

_STARTING = 120.0  # seconds for the imports, on a busy machine
_LONGEST_REPLY = 2**22  # bytes


class Stopped(Exception):
    """The process hung or died, and is gone."""


class Worker:
    """Holds `make(*arguments)`. A call after `Stopped` starts a new process.

    `shown` is what its sandbox may read. With None there is no sandbox, and only an empty working folder.
    """

    def __init__(self, shown: Mapping[str, Path] | None, make: type, *arguments: Any) -> None:
        self._shown, self._recipe = shown, (f"{make.__module__}:{make.__name__}", arguments)
        self._line: socket.socket | None = None
        self._running = ExitStack()

    def _start(self) -> socket.socket:
        command = [sys.executable, "-P", "-m", __name__]
        self._line, theirs = map(self._running.enter_context, socket.socketpair())
        process = subprocess.Popen(
            command if self._shown is None else sandboxed(command, self._shown),
            cwd=self._running.enter_context(scratch_folder()),
            env=os.environ | {"MPLBACKEND": "agg"},
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._running.enter_context(process)
        self._running.callback(process.kill)
        theirs.close()
        try:
            failure = self._exchange(self._line, _STARTING, self._recipe)
        except Stopped as stop:
            failure = f"it {stop}"
        if failure:  # no student's doing, so it must not cost them marks
            raise RuntimeError(f"a process for marking did not start: {failure}")
        return self._line

    def _exchange(self, line: socket.socket, seconds: float, request: Any) -> Any:
        end, reply = time.monotonic() + seconds, b""
        try:
            line.settimeout(seconds)
            line.sendall(json.dumps(request).encode() + b"\n")
            while not reply.endswith(b"\n") and len(reply) <= _LONGEST_REPLY:
                line.settimeout(max(end - time.monotonic(), 1e-9))
                if not (more := line.recv(_LONGEST_REPLY)):
                    break
                reply += more
            return json.loads(reply)
        except TimeoutError:
            reason = f"ran for more than {seconds:g} s"
        except (OSError, ValueError, RecursionError):
            reason = "gave too long an answer" if len(reply) > _LONGEST_REPLY else "ended Python"
        self.close()
        raise Stopped(reason)

    def call(self, seconds: float, method: str, *arguments: Any) -> Any:
        return self._exchange(self._line or self._start(), seconds, (method, arguments))

    def close(self) -> None:
        self._line = None
        self._running.close()


def _serve() -> None:
    line = socket.socket(fileno=os.dup(0)).makefile("rw", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that input() does not wait
    name, arguments = json.loads(line.readline())
    try:
        served = pkgutil.resolve_name(name)(*arguments)
    except Exception as error:
        print(json.dumps(repr(error)), file=line, flush=True)
        return
    print(json.dumps(None), file=line, flush=True)
    while request := line.readline():
        method, arguments = json.loads(request)
        print(json.dumps(getattr(served, method)(*arguments)), file=line, flush=True)


if __name__ == "__main__":
    _serve()
