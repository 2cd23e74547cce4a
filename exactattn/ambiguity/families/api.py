"""`identify`: the rank proves a yes, a witness proves a no, and the rest is undecided."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from exactattn.ambiguity.families.catalogue import FAMILIES
from exactattn.ambiguity.families.design import Design, Point
from exactattn.ambiguity.families.identification import FamilyVerdict, Identification
from exactattn.ambiguity.families.naming import change_along
from exactattn.ambiguity.families.points import generic_point
from exactattn.ambiguity.families.reading import read_family
from exactattn.ambiguity.families.symmetries import find_symmetries
from exactattn.errors import InputError, quote
from exactattn.formats.model_data import located
from exactattn.keywords import keyword
from exactattn.models.inputs import exact_input
from exactattn.numbers.arguments import whole
from exactattn.numbers.scalars import to_fraction
from exactattn.targets.functions import import_function

MOST_DIM, MOST_LENGTH, MOST_QUERIES = 16, 16, 2_000
_USUAL_LENGTH = 3  # it decides every sum of plain heads


def _function(family: Any) -> tuple[str, Callable[..., Any]]:
    if callable(family):
        return getattr(family, "__name__", type(family).__name__), family
    if isinstance(family, str) and ":" in family:
        return family.rpartition(":")[2], import_function(family)
    if isinstance(family, str) and (name := family.replace("_", "-")) in FAMILIES:
        return name, FAMILIES[name]
    raise InputError(
        f"there is no family {quote(family)}; give file.py:function, or one of {', '.join(FAMILIES)}"
    )


def _by_length(queries: Any, dim: int) -> dict[int, list[Point]]:
    listed = list(queries) if isinstance(queries, Iterable) else []
    if not 1 <= len(listed) <= MOST_QUERIES:
        raise InputError(
            f"{keyword('queries')}: expected a list of 1 to {MOST_QUERIES:,} inputs, each N×{dim}"
        )
    inputs: dict[int, list[Point]] = defaultdict(list)
    for index, X in enumerate(listed):
        with located(f"queries[{index}]: "):
            query = exact_input(X.tolist() if hasattr(X, "tolist") else X, dim)
            if len(query) > MOST_LENGTH:
                raise InputError(f"has {len(query)} tokens; the limit is {MOST_LENGTH}")
        inputs[len(query)].append([to_fraction(x.get(k, 0)) for x in query for k in range(dim)])
    return dict(inputs)


def identify(
    family: str | Callable[[Any], Any],
    dim: int,
    *,
    length: int | None = None,
    queries: Iterable[Any] | None = None,
    seed: int = 0,
) -> Identification:
    """What all inputs up to `length` (3), or else your own `queries`, determine of a family's parameters.

    The family is a built-in name, "file.py:f", or a function f(X) of an N×d sympy Matrix. It returns an
    expression or a matrix of them, in which every other symbol is a parameter.

    >>> identify("temperature", 2).directions
    ['T → T·s, W → W·s']
    """
    dim = whole(dim, keyword("dim"), 1, MOST_DIM)
    rng = np.random.default_rng(whole(seed, keyword("seed"), 0))
    if length is not None and queries is not None:
        raise InputError(f"{keyword('queries')} have lengths of their own; leave out {keyword('length')}")
    longest = _USUAL_LENGTH if length is None else whole(length, keyword("length"), 1, MOST_LENGTH)
    inputs = None if queries is None else _by_length(queries, dim)
    name, function = _function(family)
    design = Design(read_family(function, dim, inputs or range(1, longest + 1)), dim, inputs)
    (theta, ranks), names = generic_point(design, rng), design.family.names
    symmetries = find_symmetries(design, theta, ranks, rng) if ranks.missing else []
    verdict: FamilyVerdict = "locally-identifiable" if ranks.rank == len(names) else "undecided"
    witness = None
    if symmetries:
        verdict, sides = "not-identifiable", {"left": symmetries[0].left, "right": symmetries[0].right}
        witness = {side: dict(zip(names, values, strict=True)) for side, values in sides.items()}
    return Identification(
        verdict,
        names,
        ranks.by_length,
        witness,
        name,
        dim,
        None if inputs is None else sum(map(len, inputs.values())),
        [change_along(symmetry.flow, names) for symmetry in symmetries],
        [name for k, name in enumerate(names) if any(direction[k] for direction in ranks.missing)],
        design.family,
        ranks.fragile,
    )
