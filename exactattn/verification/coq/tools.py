"""Running Coq's programs."""

import shutil
import subprocess
from pathlib import Path

from exactattn.errors import InputError

INSTALL = (
    "install them with `sudo apt-get install coq libcoq-interval`, or with `opam repo add coq-released "
    "https://coq.inria.fr/opam/released && opam install coq.8.20.1 coq-interval`"
)
_ERROR_CHARACTERS = 400  # Coq may print a whole term

# Coq recurses once for each bit of a long number, which the usual 8 MB of stack does not always hold.
_WITH_A_LARGE_STACK = ("/bin/sh", "-c", 'ulimit -s "$(ulimit -H -s)"; exec "$@"', "sh")


class CoqFailure(Exception):
    """One of Coq's programs ended with an error, whose last words this holds."""


def run(program: str, *arguments: str, folder: Path) -> str:
    """What the program printed."""
    if (path := shutil.which(program)) is None:
        raise InputError(f"this needs Coq and Coq Interval, and {program} was not found; {INSTALL}")
    shell = _WITH_A_LARGE_STACK if Path(_WITH_A_LARGE_STACK[0]).exists() else ()
    done = subprocess.run(
        [*shell, path, *arguments], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        words = " ".join(done.stderr.split()) or f"{program} ended with exit code {done.returncode}"
        raise CoqFailure(words[:_ERROR_CHARACTERS])
    return done.stdout


def compile_file(name: str, folder: Path, library: Path) -> str:
    """Compile a file of the folder, with `library` as ExactAttn. No start-up file of the user's is read."""
    return run("coqc", "-q", "-noglob", "-Q", str(library), "ExactAttn", name, folder=folder)
