"""The Coq library. It ships as source, and is compiled once into the user's cache."""

import hashlib
import os
import re
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path

from exactattn.errors import InputError, quote
from exactattn.files import cache_folder, make_folder, read_file, scratch_folder
from exactattn.progress import Progress
from exactattn.verification.coq.theorems import APPLIED, LEMMAS
from exactattn.verification.coq.tools import INSTALL, CoqFailure, compile_file, run

_AUDIT = "Applied.v"
_AUDIT_SOURCE = (
    f"From ExactAttn Require {' '.join(f'Certified.{module}' for module in LEMMAS)}.\n"
    f"Definition applied := ({', '.join(APPLIED)}, Data.long).\nPrint Assumptions applied.\n"
)
_ROOTS = (_AUDIT, "Certified/Twins.v", "Certified/Members.v")  # with all that certificates require
_MOST_AT_ONCE = 4  # each takes over half a gigabyte
_MOST_PRINTED = 2**20


def sources() -> dict[str, bytes]:
    top = Path(str(files("exactattn.proofs") / "coq"))
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in sorted(top.rglob("*.v"))}


def _require_interval(folder: Path) -> None:
    (folder / "Probe.v").write_text("Require Interval.Float.Basic.\n")
    try:
        compile_file("Probe.v", folder, Path("."))
    except CoqFailure:
        raise InputError(f"this needs Coq and Coq Interval, and Interval was not found; {INSTALL}") from None
    for path in folder.glob("*Probe.*"):
        path.unlink()


def _requirements(folder: Path) -> dict[str, list[str]]:
    """The files that a certificate may need, each with those that it requires."""
    needed = run("coqdep", "-Q", ".", "ExactAttn", "-sort", *_ROOTS, folder=folder).split()
    rules = run("coqdep", "-Q", ".", "ExactAttn", *needed, folder=folder)
    listed = re.findall(r"^(\S+\.v)o .*?:(.*)", rules, re.MULTILINE)
    return {name: re.findall(r"(\S+\.v)o\b", required) for name, required in listed}


def _build(folder: Path, texts: dict[str, bytes], progress: Progress | None) -> None:
    _require_interval(folder)
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text)
    requirements = _requirements(folder)
    order, running = TopologicalSorter(requirements), dict[Future[str], str]()
    order.prepare()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
        for done in range(len(requirements)):
            if progress:
                progress("compiling the Coq library, once", done, len(requirements))
            running |= {
                pool.submit(compile_file, name, folder, Path(".")): name for name in order.get_ready()
            }
            finished = next(as_completed(running))
            printed, name = finished.result(), running.pop(finished)
            if name == _AUDIT:
                (folder / name).with_suffix(".txt").write_text(printed, encoding="utf-8")
            order.done(name)


def axioms_of_applied(library: Path) -> str:
    """What Print Assumptions said of the lemmas that proofs by computation apply."""
    return read_file((library / _AUDIT).with_suffix(".txt"), _MOST_PRINTED).decode()


def compiled_library(progress: Progress | None = None) -> Path:
    """The folder that holds the library, compiled by the Coq that is installed now."""
    texts = sources() | {_AUDIT: _AUDIT_SOURCE.encode()}
    try:
        coq = [run("coqc", flag, folder=Path(tempfile.gettempdir())) for flag in ("-print-version", "-where")]
        if not coq[0].startswith("8."):
            raise InputError(
                f"this needs Coq 8.16 to 8.20 and Coq Interval, not {quote(coq[0].strip())}; {INSTALL}"
            )
        digest = hashlib.blake2b(repr((coq, texts)).encode(), digest_size=8).hexdigest()
        library = cache_folder() / f"coq-{digest}"
        if not library.is_dir():
            # It gets its name only when it is whole, so a run that is stopped leaves nothing that is used.
            with scratch_folder(make_folder(library.parent)) as draft:
                _build(draft, texts, progress)
                if not library.is_dir():  # another run may have been quicker
                    os.replace(draft, library)
    except CoqFailure as failure:
        raise InputError(
            f"this Coq cannot compile the library ({failure}); it is tested with Coq 8.16 and Interval 4.6"
        ) from None
    return library
