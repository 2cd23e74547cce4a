"""Time for Coq to prove a certificate of each kind."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.timing import measure

_CERTIFICATES = [
    "witness --dim 8 --heads 4",
    "witness --dim 4 --heads 2 --length 2",
    "certify --dim 8",
    "certify --dim 32",
    "certify --dim 24 --rank 3",
    "certify --dim 3 --heads 2",
    "certify --dim 8 --heads 4",
    "certify --dim 4 --hidden 6",
    "certify --dim 4 --answers labels",
    "certify --dim 2 --family stacked",
]


def _row(name, *words):
    seconds, peak, _ = measure("-m", "exactattn", *words)
    return {"certificate": name, "seconds": seconds, "peak MB": round(peak)}


def rows():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        found = [_row("The library", "coq-library")]
        for index, line in enumerate(_CERTIFICATES):
            path = Path(folder, f"{index}.json")
            measure("-m", "exactattn", *line.split(), "-o", path)
            found.append(_row(f"`{line}`", "check", path, "--coq"))
    return found
