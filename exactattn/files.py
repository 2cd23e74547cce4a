"""Reading and writing whole files, with errors that name the file and the mend."""

import os
import secrets
import shutil
from pathlib import Path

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


def check_destination(path: PathLike | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or that would replace an input."""
    if path is None:
        return
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder; name a file to write")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise InputError(f"{path}: the folder {folder} does not exist; create it first")
    for source in (name for given in inputs if given for name in (given, given.rpartition(":")[0])):
        if os.path.exists(source) and os.path.exists(path) and os.path.samefile(source, path):
            raise InputError(f"{path}: is also the input; choose another name for the output")


def write_file(path: PathLike, data: bytes | str) -> None:
    """Write all of the data or none: an existing file is replaced in one step, or left as it was."""
    data = data.encode() if isinstance(data, str) else data
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".exactattn-{secrets.token_hex(6)}.tmp")
        try:
            with open(draft, "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; nothing was changed, so write it elsewhere") from None


def make_folder(path: PathLike) -> Path:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a folder that can be created") from None
    return Path(path)
