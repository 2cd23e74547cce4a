"""Reading and writing whole files, with errors that name the file and the mend."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from exactattn.errors import InputError

PathLike = str | os.PathLike[str]


def read_file(path: PathLike, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            too_large = len(data) > limit or os.fstat(file.fileno()).st_size > limit
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}; check the path") from None
    if too_large:
        raise InputError(f"{path}: is larger than the limit of {limit >> 20} MB")
    return data


def _draft_prefix(process: int) -> str:
    return f".exactattn-{process}-"


@contextmanager
def _draft(folder: Path, data: bytes) -> Iterator[Path]:
    """A new hidden file that holds the data, and is gone afterwards."""
    draft = folder / f"{_draft_prefix(os.getpid())}{secrets.token_hex(6)}.tmp"
    try:
        with open(draft, "xb") as file:
            file.write(data)
        yield draft
    finally:
        with suppress(OSError):  # it was renamed, or could not be made
            draft.unlink()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder, in the system's temporary one or in `parent`, that is gone afterwards."""
    prefix = _draft_prefix(os.getpid())
    with tempfile.TemporaryDirectory(".tmp", prefix, parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def cache_folder() -> Path:
    return user_cache_path("exactattn").absolute()


def remove_drafts(outputs: Iterable[PathLike], process: int) -> None:
    """Remove what a killed process left of its scratch folders, and of its writes to these outputs."""
    pattern, places = f"{_draft_prefix(process)}*.tmp", {Path(os.path.realpath(path)) for path in outputs}
    folders = {Path(tempfile.gettempdir()), cache_folder(), *(place.parent for place in places)}
    drafts = [draft for folder in folders for draft in folder.glob(pattern)]
    drafts += [
        draft for place in places for depth in ("", "*/", "*/*/") for draft in place.glob(depth + pattern)
    ]
    for draft in drafts:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def versions(paths: Iterable[str]) -> dict[str, object]:
    """For each file or folder, something that changes when a file is written there."""

    def version(path: Path) -> object:
        with suppress(OSError, ValueError):
            files = path.iterdir() if path.is_dir() else [path]
            return {(file.name, file.stat().st_mtime_ns) for file in files if file.is_file()} or None
        return None

    return {path: version(Path(path)) for path in paths}


def _try_folder(folder: Path) -> None:
    """Only a real write tells: permissions say nothing of a full disk, nor of anything to root."""
    with _draft(folder, b"\n"):
        pass


def _try_file(path: PathLike) -> None:
    """Raise the OSError that `write_file` would meet, without changing the file."""
    try:
        mode = os.stat(path).st_mode  # fails on a name that is too long, and on a loop of links
    except FileNotFoundError:
        mode = stat.S_IFREG
    if stat.S_ISREG(mode):
        _try_folder(Path(os.path.realpath(path)).parent)
    elif not stat.S_ISFIFO(mode):  # to open and close a pipe would end it for its reader
        with open(path, "wb", buffering=0) as device:
            device.write(b"")


def check_destination(path: PathLike) -> None:
    """Refuse, before any long work, an output that cannot be written."""
    if not os.fspath(path):
        raise InputError("the name of an output is empty; name a file to write")
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder; name a file to write")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        if os.path.lexists(folder):
            raise InputError(f"{path}: {folder} is not a folder; write it elsewhere")
        raise InputError(f"{path}: the folder {folder} does not exist; create it first")
    try:
        _try_file(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot be written ({reason}); choose another name or folder") from None


def write_file(path: PathLike, data: bytes | str) -> None:
    """Write all of the data or none: an existing file is replaced in one step, or left as it was."""
    data = data.encode() if isinstance(data, str) else data
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        with _draft(target.parent, data) as draft:
            with open(draft, "ab") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; nothing was changed, so write it elsewhere") from None


def make_folder(path: PathLike) -> Path:
    """The folder, created if need be, once it is known that files can be written in it."""
    if not os.fspath(path):
        raise InputError("the name of an output folder is empty; name a folder to write in")
    try:
        os.makedirs(path, exist_ok=True)
        _try_folder(Path(path))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; name a folder that can be created and written in"
        ) from None
    return Path(path)
