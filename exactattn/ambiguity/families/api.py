"""`identify`: a rank proves a yes and a witness a no, once the checker accepts them."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.ambiguity.families.census import counted_members
from exactattn.ambiguity.families.certifying import Certified, certified
from exactattn.ambiguity.families.identification import Identification
from exactattn.ambiguity.families.request import (
    bound_of,
    deadline_of,
    family_function,
    fixed_values,
    lengths_up_to,
)
from exactattn.ambiguity.families.symmetries import Symmetry, find_symmetries
from exactattn.checker.parsing.families import MAX_INPUTS
from exactattn.checker.parsing.formulas import MAX_DIM, MAX_LENGTH
from exactattn.errors import InputError, quote, some_of
from exactattn.families.design import Design, Point
from exactattn.families.points import generic_ranks, plain_member, rounded_member
from exactattn.families.ranks import Ranks, ranks_at
from exactattn.families.reading import read_family
from exactattn.files import PathLike, read_file
from exactattn.formats.json_text import parse_json
from exactattn.formats.model_data import located
from exactattn.keywords import keyword
from exactattn.models.inputs import exact_input
from exactattn.numbers.arguments import whole
from exactattn.numbers.scalars import to_fraction


def _queries(queries: Any, dim: int) -> list[Point]:
    listed = list(queries) if isinstance(queries, Iterable) else []
    if not 1 <= len(listed) <= MAX_INPUTS:
        raise InputError(f"{keyword('queries')}: expected a list of 1 to {MAX_INPUTS:,} inputs, each N×{dim}")
    inputs = []
    for index, X in enumerate(listed):
        with located(f"queries[{index}]: "):
            query = exact_input(X.tolist() if hasattr(X, "tolist") else X, dim)
            if len(query) > MAX_LENGTH:
                raise InputError(f"has {len(query)} tokens; the limit is {MAX_LENGTH}")
        inputs.append(tuple(to_fraction(x.get(k, 0)) for x in query for k in range(dim)))
    return inputs


def _member(of: Mapping[str, Any] | PathLike, design: Design) -> Point:
    is_file, names = isinstance(of, str | os.PathLike), design.family.names
    data = read_file(of, limits.JSON_BYTES) if isinstance(of, str | os.PathLike) else None
    with located(f"{of if is_file else keyword('of')}: "):
        values = of if data is None else parse_json(data)
        if not isinstance(values, Mapping):
            raise InputError(f"expected a number for each parameter, such as {{{json.dumps(names[0])}: 1}}")
        values = {str(name): x for name, x in values.items()}
        for name, known in design.family.fixed.items():
            if to_fraction(values.pop(name, known), quote(name)) != known:
                raise InputError(
                    f"gives {quote(name)} another value than {keyword('fix')} does; change either"
                )
        if strangers := [name for name in values if name not in names]:
            raise InputError(f"the family has no parameter {quote(strangers[0])}; it has {some_of(names)}")
        if absent := [name for name in names if name not in values]:
            raise InputError(f"gives no value for {some_of(absent)}; give one for each parameter")
        theta = tuple(to_fraction(values[name], quote(name)) for name in names)
        if not design.defined_on(theta):
            raise InputError("the family is undefined there, or a value has not the declared sign; change it")
    return theta


def evidence_at(
    design: Design, generic: Ranks, member: Point | None, rng: np.random.Generator
) -> tuple[Ranks, Sequence[Symmetry], Certified | str | None]:
    """At a member, or else at the random one that has the `generic` ranks."""
    at = [generic, *([ranks_at(design, member, rng)] if member else [])]
    ranks = at[-1]
    symmetries = (
        find_symmetries(design, at, member or plain_member(design, ranks.theta), rng) if ranks.missing else []
    )
    outcome: Certified | str | None = None
    if (is_full := ranks.rank == len(design.family.names)) and member is None:
        # Short values keep an elimination short.
        outcome = certified(design, replace(ranks, theta=rounded_member(ranks.theta)), [])
    if (symmetries or is_full) and not isinstance(outcome, Certified):
        outcome = certified(design, ranks, symmetries)
    return ranks, symmetries, outcome


def identify(
    family: str | Callable[[Any], Any],
    dim: int,
    *,
    length: int | None = None,
    queries: Iterable[Any] | None = None,
    of: Mapping[str, Any] | PathLike | None = None,
    fix: Mapping[str, Any] | Iterable[str] | None = None,
    bound: Any = None,
    timeout: Any = None,
    seed: int = 0,
) -> Identification:
    """What all inputs up to `length` (3), or else your own `queries`, determine of a family's parameters.

    The family is a built-in name, "file.py:f", or a function f(X) of an N×d sympy Matrix. It returns an
    expression or a matrix of them, in which every other symbol is a parameter. The question is asked of a
    random member, or `of` this one: a value for each parameter's name, in a dict or a JSON file. `fix` gives
    the values of parameters that are known. The members that are the same function are counted within
    `bound` (16), unless that takes long, or over half of `timeout` seconds.

    >>> identify("temperature", 2).directions
    ['T → T·s, W → W·s']
    >>> identify("temperature", 1, fix={"T": 1}).members
    1
    """
    dim, deadline, most = whole(dim, keyword("dim"), 1, MAX_DIM), deadline_of(timeout), bound_of(bound)
    rng = np.random.default_rng(whole(seed, keyword("seed"), 0))
    if length is not None and queries is not None:
        raise InputError(f"{keyword('queries')} have lengths of their own; leave out {keyword('length')}")
    inputs = None if queries is None else _queries(queries, dim)
    lengths = {len(x) // dim for x in inputs} if inputs else lengths_up_to(length)
    name, function = family_function(family)
    reading = read_family(function, dim, lengths, fixed_values(fix))
    design = Design(reading.family, inputs, reading.rounded)
    member = None if of is None else _member(of, design)
    ranks, symmetries, outcome = evidence_at(design, generic_ranks(design, rng), member, rng)
    if isinstance(outcome, Certified) and not symmetries:
        outcome = counted_members(outcome, design, most, deadline)
    return Identification(name, reading, design, ranks, symmetries, outcome, member is not None)
