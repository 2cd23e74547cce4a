"""A split head is the same function; opposite heads and a uniform one part only at length 3."""

from pathlib import Path

import exactattn as ea

W = [[1, 2], [0, -1]]
split = ea.equiv(ea.Head(W, [1, 3]), ea.Model([ea.Head(W, [2, 1]), ea.Head(W, [-1, 2])]))
print(split, end="\n\n")

here = Path(__file__).parent
subtle = ea.equiv(here / "opposite.json", here / "uniform.json")
print(subtle)
assert split.verdict == "equal" and len(subtle.input) == 3
