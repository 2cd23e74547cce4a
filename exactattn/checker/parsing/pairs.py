"""Certificates about two models: the kinds `equivalence` and `witness`."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..certificates import (
    AmbiguityCertificate,
    EquivalenceCertificate,
    LayerCertificate,
    LayerSeparation,
    Plane,
    SeparatingInput,
    WitnessCertificate,
)
from ..errors import Rejected, Unreadable
from ..kernel.assumptions import require_same_sizes
from ..layers import Layer
from ..models import Interval, Model
from ..work import Work
from .layers import has_places, is_layer, read_layer, read_prompt
from .models import read_model
from .numbers import MAX_TOKENS, integer, interval, number, tokens, vector
from .recovery import read_recovery, read_transcript
from .text import FORMATS, Object, fields, flag, require_third_format

_Side = TypeVar("_Side", Model, Layer)
_SEPARATION_KEYS = {"input", "output", "left", "right"}


def read_equivalence(document: Object, work: Work) -> EquivalenceCertificate | LayerCertificate:
    sides = document.get("left"), document.get("right")
    has_later_keys = any(map(is_layer, sides)) or has_places(document.get("separation"))
    if has_later_keys and document["format"] != FORMATS[0]:  # below, each would be refused as unknown
        return _layers(document, work)
    left, right = _pair(document, read_model, work)
    shortest = _claims_shortest(document)
    separation = _separation(document["separation"], left, work) if "separation" in document else None
    return EquivalenceCertificate(left, right, separation, shortest)


def _layers(document: Object, work: Work) -> LayerCertificate:
    left, right = _pair(document, read_layer, work)
    shortest = _claims_shortest(document)
    if "separation" not in document:
        return LayerCertificate(left, right, None, shortest)
    given = fields(document["separation"], "separation", _SEPARATION_KEYS, {"at"})
    separation = LayerSeparation(read_prompt(given, left.dim, work), *_outputs(given, left.outputs, work))
    return LayerCertificate(left, right, separation, shortest)


def _claims_shortest(document: Object) -> bool:
    """Reads the claim of an equivalence, whose verdict must match its evidence."""
    separated = "separation" in document
    claim = fields(document["claim"], "claim", {"verdict"}, {"shortest"} if separated else set())
    if claim["verdict"] != ("different" if separated else "equal"):
        raise Rejected('claim.verdict: expected "different" with a separation, or "equal" without')
    return flag(claim.get("shortest", False), "claim.shortest")


def read_witness(document: Object, work: Work) -> WitnessCertificate:
    left, right = _pair(document, read_model, work)
    claim = fields(document["claim"], "claim", {"length", "distinct"})
    length = None if claim["length"] is None else integer(claim["length"], "claim.length", 1, MAX_TOKENS)
    if left.w is not None or right.w is not None:
        raise Unreadable("a witness is a pair of sums of heads, not of Transformers")
    distinct = flag(claim["distinct"], "claim.distinct")
    separation = _separation(document["separation"], left, work) if "separation" in document else None
    return WitnessCertificate(left, right, length, distinct, separation)


def read_ambiguity(document: Object, work: Work) -> AmbiguityCertificate:
    require_third_format(document)
    keys = {"plane"} if "plane" in document else {"queries", "transcript"}
    fields(document, "certificate", {"format", "kind", "left", "right", *keys}, {"recovery"})
    left, right = (read_model(document[side], side, work) for side in ("left", "right"))
    require_same_sizes(left, right)
    recovery = None
    if "recovery" in document:
        rest = fields(
            document["recovery"], "recovery", {"claim", "assumptions", "plan", "queries", "transcript"}
        )
        recovery = read_recovery(
            rest | {"format": FORMATS[2], "kind": "recovery", "model": document["left"]}, work
        )
    if "plane" not in document:
        transcript = read_transcript(document["transcript"], document["queries"], left.dim, work)
        return AmbiguityCertificate(left, right, transcript, recovery)
    plane = fields(document["plane"], "plane", {"normal", "level"})
    normal, level = (
        vector(plane["normal"], "plane.normal", left.dim, work),
        number(plane["level"], "plane.level", work),
    )
    return AmbiguityCertificate(left, right, Plane(normal, level), recovery)


def _pair(document: Object, read: Callable[[Any, str, Work], _Side], work: Work) -> tuple[_Side, _Side]:
    fields(document, "certificate", {"format", "kind", "claim", "left", "right"}, {"separation"})
    left = read(document["left"], "left", work)
    right = read(document["right"], "right", work)
    require_same_sizes(left, right)  # so that a separation can be read against either
    return left, right


def _separation(value: Any, model: Model, work: Work) -> SeparatingInput:
    given = fields(value, "separation", _SEPARATION_KEYS)
    X = tokens(given["input"], "separation.input", model.dim, work)
    return SeparatingInput(X, *_outputs(given, model.outputs, work))


def _outputs(separation: Object, outputs: int, work: Work) -> tuple[int, Interval, Interval]:
    """Which output is compared, and the interval claimed for each side."""
    return (
        integer(separation["output"], "separation.output", 0, outputs - 1),
        interval(separation["left"], "separation.left", work),
        interval(separation["right"], "separation.right", work),
    )
