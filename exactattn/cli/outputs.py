"""Checking a command's paths against each other, before any work is done."""

import os
import sys
from collections.abc import Hashable, Iterator, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from exactattn.errors import InputError
from exactattn.files import check_destination

_JOURNAL_SUFFIXES = ("", "-wal", "-shm", "-journal")  # SQLite keeps files of its own beside a database
_WEIGHT_SUFFIXES = (".safetensors", ".safetensors.index.json")


def _identity(path: str | Path) -> Hashable:
    """Equal for all names of one file, whether or not it exists yet."""
    real = Path(os.path.realpath(path))
    try:
        status = real.stat()
    except OSError:
        return (_identity(real.parent), os.path.normcase(real.name)) if real.name else real
    return status.st_dev, status.st_ino


def _module_files(name: str) -> Iterator[str]:
    """The files that importing the module would run, found without running any."""
    top, *inner = name.split(".")
    spec = None if top in sys.modules else find_spec(top)
    spec = spec or PathFinder.find_spec(top, [*sys.path, os.getcwd()])
    while spec is not None:
        if spec.origin is not None:
            yield spec.origin
        if not inner:
            return
        spec = PathFinder.find_spec(inner.pop(0), list(spec.submodule_search_locations or ()))


def _named_files(source: str) -> list[str]:
    """The file that an input names, as a path, `file.py:function` or `module:function`."""
    where = source.rpartition(":")[0]
    if not where or os.path.exists(source):
        return [source]
    is_module = not where.endswith(".py") and all(where.split("."))
    return list(_module_files(where)) if is_module else [where]


def _checkpoint_files(source: str) -> list[Path]:
    """All that a checkpoint's folder holds; for a file of weights, the config and the weights beside it."""
    if os.path.isdir(source):
        return list(Path(source).glob("*"))
    if not source.endswith(_WEIGHT_SUFFIXES):
        return []
    beside = Path(source).parent.glob("*")
    return [path for path in beside if path.name.endswith(("config.json", *_WEIGHT_SUFFIXES))]


def _journal_files(journal: str) -> list[str]:
    check_destination(journal)
    if os.path.exists(journal) and not os.path.isfile(journal):
        raise InputError(f"{journal}: is a device or a pipe; a journal needs an ordinary file")
    database = os.path.realpath(journal) if os.path.islink(journal) else journal
    return [database + suffix for suffix in _JOURNAL_SUFFIXES]


def check_outputs(
    outputs: Sequence[str | None], *, inputs: Sequence[str | None], journal: str | None = None
) -> None:
    """Refuse an output that cannot be written, or that is the same file as another path of the command."""
    sources = [source for source in inputs if source]
    taken = {_identity(path): "the input" for source in sources for path in _named_files(source)}

    def take(path: str, role: str) -> None:
        check_destination(path)
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe loses nothing
            return
        if (identity := _identity(path)) in taken:
            raise InputError(f"{path}: is also {taken[identity]}; choose another name for the output")
        taken[identity] = role

    # A journal may be resumed inside a checkpoint's folder: it refuses any file that it did not write.
    for path in [] if journal is None else _journal_files(journal):
        take(path, "a file of the journal")
    for source in sources:
        taken |= dict.fromkeys(map(_identity, _checkpoint_files(source)), f"a file of the input {source}")
    for output in outputs:
        if output is not None:
            take(output, f"the output {output}")


def check_not_standard_output(outputs: Sequence[str]) -> None:
    for path in outputs:
        is_kept = os.path.exists(path) and not os.path.samefile(path, os.devnull)
        if is_kept and os.path.samestat(os.stat(path), os.fstat(1)):
            raise InputError(f"{path}: is also standard output, which --json keeps to itself; name a file")
