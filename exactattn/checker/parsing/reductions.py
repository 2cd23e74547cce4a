"""Certificates of the kinds `transformer` and `labels`."""

from typing import Any

from ..certificates import Assumptions, Label, LabelCertificate, Lines, TransformerCertificate
from ..errors import Unreadable
from ..work import Work
from .designs import read_design
from .models import read_model
from .numbers import integer, tokens, vector
from .recovery import listed_queries, read_bounds, read_transcript
from .text import Object, fields, flag, items, require_third_format

_KEYS = {"format", "kind", "claim", "model", "plan", "queries", "transcript"}


def read_transformer(document: Object, work: Work) -> TransformerCertificate:
    fields(document, "certificate", _KEYS | {"lines", "piece"})
    require_third_format(document)
    model = read_model(document["model"], "model", work)
    if model.w is None:
        raise Unreadable("model: expected a Transformer, with A and w")
    dim, lines = model.dim, fields(document["lines"], "lines", {"start", "step"})
    transcript = read_transcript(document["transcript"], document["queries"], dim, work)
    derived = dim + sum(len(query.input) == 2 for query in transcript)
    return TransformerCertificate(
        model,
        transcript,
        Lines(*(vector(lines[key], f"lines.{key}", dim, work) for key in ("start", "step"))),
        vector(document["piece"], "piece", dim, work),
        read_design(document["plan"], dim, Assumptions(False, None, 1), derived, work),
        read_bounds(document, work),
    )


def _label(value: Any, place: str, dim: int, work: Work) -> Label:
    entry = fields(value, place, {"input", "label"})
    if entry["label"] not in ("1", "-1"):
        raise Unreadable(f"{place}.label: expected 1 or -1")
    return Label(tokens(entry["input"], place, dim, work), entry["label"] == "1")


def read_labels(document: Object, work: Work) -> LabelCertificate:
    fields(document, "certificate", _KEYS | {"assumptions", "pivot", "brackets"})
    require_third_format(document)
    model = read_model(document["model"], "model", work)
    bias = flag(fields(document["assumptions"], "assumptions", {"bias"})["bias"], "assumptions.bias")
    dim, listed = model.dim, listed_queries(document["transcript"], document["queries"])
    brackets = []
    for value in items(document["brackets"], "brackets", dim + 1 + dim * (dim + bias)):
        below, over = (integer(k, "brackets", 0, len(listed) - 1) for k in items(value, "brackets", 2))
        brackets.append((below, over))
    return LabelCertificate(
        model,
        bias,
        tuple(_label(entry, f"transcript[{index}]", dim, work) for index, entry in enumerate(listed)),
        integer(document["pivot"], "pivot", 0, dim - 1),
        tuple(brackets),
        read_design(document["plan"], dim, Assumptions(bias, None, 1), len(brackets), work),
        read_bounds(document, work),
    )
