"""Read a lesson, and write the same lesson as a web page and as a notebook."""

import tempfile
from pathlib import Path

import exactattn

print(exactattn.explain("two-tokens"), end="\n\n")

with tempfile.TemporaryDirectory() as folder:
    written = exactattn.explain("two-tokens", html=folder, notebooks=folder)
    assert written
    for path in map(Path, written.files):
        print(f"wrote {path.name}, {path.stat().st_size:,} bytes")
