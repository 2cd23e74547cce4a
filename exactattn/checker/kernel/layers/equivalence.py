"""Two layers are one function, or differ on a given input. See "Separation" in docs/layer-certificates.md."""

from ...certificates import LayerCertificate, LayerSeparation
from ...claims import LayerAgreement, LayerDifference
from ...failures.pairs import NoOutputThere, OutputNotEnclosed, Side
from ...layers import Layer
from ...models import Interval
from ...work import Work, height
from ..arithmetic import log2_above
from ..assumptions import require_same_sizes
from ..evaluation import MARGIN_BITS, POINT_BITS
from ..separation import gap_between
from .agreement import check_agreement
from .evaluation import evaluate


def check_layers(certificate: LayerCertificate, work: Work) -> LayerAgreement | LayerDifference:
    left, right, given = certificate.left, certificate.right, certificate.separation
    require_same_sizes(left, right)
    if given is None:
        return check_agreement(left, right, None, work)

    _require_enclosed("left", left, given.left, given, work)
    _require_enclosed("right", right, given.right, given, work)
    gap = gap_between(given.left, given.right)

    shorter = given.prompt.length - 1
    least_length = 2 if "cross" in (left.mask, right.mask) else 1
    on_shorter_inputs = None
    if certificate.shortest and shorter >= least_length:
        on_shorter_inputs = check_agreement(left, right, shorter, work)
    return LayerDifference(left, right, given.prompt, given.output, gap, on_shorter_inputs)


def _require_enclosed(
    side: Side, layer: Layer, claimed: Interval, given: LayerSeparation, work: Work
) -> None:
    prompt, (low, high) = given.prompt, claimed
    is_last, is_alone = prompt.at == prompt.length - 1, prompt.length == 1
    if (layer.mask is None and not is_last) or (layer.mask == "cross" and is_alone):
        raise NoOutputThere(side, layer.mask)
    bits = MARGIN_BITS + (POINT_BITS if low == high else max(0, -log2_above(high - low)))
    middle, radius = evaluate(layer, prompt, given.output, bits, work)
    work.spend(40, height(middle) + height(low) + height(high))
    if not low <= middle - radius <= middle + radius <= high:
        raise OutputNotEnclosed(side, claimed, middle)
