"""Finding and reading returned notebooks. Nothing in one is believed, and no path in one is followed."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from exactattn.errors import InputError
from exactattn.files import read_file

_IS_CODE = {"code": True, "markdown": False, "raw": False}  # a cell of another type may hold an answer
_LARGEST = 2**25  # bytes; pictures among the outputs make a notebook large


@dataclass(frozen=True)
class Returned:
    """The lesson that a notebook says it is for, and its code cells by their place among all cells."""

    lesson: str | None
    cells: dict[int, str]

    @property
    def is_from_a_file(self) -> bool:
        """Whether it was set from a lecturer's own lesson, which may have the name of a shipped one."""
        return any(re.search(r"Homework\(.*, sheets=", source) for source in self.cells.values())


def find_notebooks(paths: Sequence[str]) -> list[Path]:
    """The files named, and the notebooks under the folders named, less hidden ones such as checkpoints."""
    found: list[Path] = []
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"{path}: does not exist; name a returned notebook or a folder of them")
        folder = Path(path)
        inside = sorted(
            file
            for file in folder.rglob("*.ipynb")
            if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
        )
        if folder.is_dir() and not inside:
            raise InputError(f"{path}: holds no .ipynb file; name the folder of returned notebooks")
        found += inside if folder.is_dir() else [folder]
    return list({os.path.abspath(file): file for file in found}.values())


def read_notebook(path: Path) -> Returned:
    if not path.is_file():  # reading a pipe would wait for ever
        raise InputError("is not an ordinary file")
    data = read_file(path, _LARGEST)
    try:
        document = json.loads(data)
        numbered = enumerate(document["cells"], 1)
        cells = {k: "".join(cell["source"]) for k, cell in numbered if _IS_CODE[cell["cell_type"]]}
        lesson = document.get("metadata", {}).get("exactattn", {}).get("homework")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("is not a Jupyter notebook, or is cut short; ask for it again") from None
    if not isinstance(lesson, str):  # some editors drop metadata that they do not know
        called = re.search(r"""Homework\(\s*["']([^"']+)""", "\n".join(cells.values()))
        lesson = called[1] if called else None
    return Returned(lesson, cells)


def modules_beside(path: Path, withheld: Collection[Path]) -> list[Path]:
    """The Python files and packages in a notebook's folder, less links, and whatever holds a `withheld` file.

    Those of the home folder are the lecturer's.
    """
    folder = path.parent.resolve()
    if folder == Path.home().resolve():
        return []
    modules = [*folder.glob("*.py"), *(start.parent for start in folder.glob("*/__init__.py"))]
    return [x for x in modules if not x.is_symlink() and not any(file.is_relative_to(x) for file in withheld)]


def lesson_in_name(path: Path, names: Collection[str]) -> str | None:
    return max((name for name in names if name in path.stem), key=len, default=None)
