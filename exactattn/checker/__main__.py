"""`python3 -S -m exactattn.checker CERT`.

Exit 0 if accepted, 1 if rejected, 2 if unreadable, and 70 if the checker itself fails.
"""

import os
import sys
from typing import TextIO

from . import MAX_BYTES, Rejected, Unreadable, report


def _say(text: str, stream: TextIO | None) -> bool:
    """False if the text could not be written. A stream that the caller closed is not wanted."""
    if stream is None:
        return True
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:
        # Python would try again at exit, and change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True


def _check(path: str) -> int:
    try:
        with open(path, "rb") as file:
            code, lines = 0, ["accepted", *report(file.read(MAX_BYTES + 1))]
    except (OSError, Unreadable) as error:
        _say(f"cannot check {path!a}: {error}", sys.stderr)
        return 2
    except Rejected as error:
        code, lines = 1, [f"rejected: {error}"]
    if not _say("\n".join(lines), sys.stdout):
        _say("cannot write the verdict to standard output", sys.stderr)
        return 2
    return code


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        _say("usage: python3 -S -m exactattn.checker CERTIFICATE", sys.stderr)
        return 2
    try:
        return _check(arguments[0])
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python's own exit code would be 1, which means rejected
        _say(f"internal error: {ascii(error)[:200]}; this is no verdict", sys.stderr)
        return 70


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
