"""What a claim establishes. A statement rounds a bound only in the direction that keeps it true."""

from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction

from ..certificates import Plane, Spelling
from ..claims import (
    Agreement,
    Ambiguity,
    Claim,
    Difference,
    Enclosed,
    Exact,
    Identifiability,
    LabelRecovery,
    LayerAgreement,
    LayerDifference,
    Membership,
    Separation,
    TransformerRecovery,
    Witness,
)
from ..phrases import EXACT_BITS, SHOWN, counted, lengths, number, plain, whole_number
from ..work import height
from .families import family_statements, member_statements

# Longer text would be harder to read than its rounded form or its name.
QUOTED_RADIUS_CHARACTERS = 19
QUOTED_SCALE_CHARACTERS = 60


def statements(claim: Claim) -> list[str]:
    match claim:
        case Identifiability():
            return family_statements(claim)
        case Membership():
            return member_statements(claim)
        case Enclosed():
            return [_enclosed(claim), _fitting(claim.is_admissible, "answers")]
        case Exact(enclosure, max_denominator):
            only = "such head" if enclosure.assumptions.max_heads == 1 else "such model, up to that order,"
            return [_enclosed(enclosure), _unique("answers", f"{only} whose entries", max_denominator)]
        case TransformerRecovery():
            return _transformer(claim)
        case LabelRecovery():
            return _labels(claim)
        case Agreement():
            return [_agreement(claim)]
        case Difference(separation, on_shorter_inputs):
            if on_shorter_inputs is None:
                return [_separation(separation)]
            return [_separation(separation), _agreement(on_shorter_inputs)]
        case Witness():
            return _witness(claim)
        case Ambiguity():
            return [_ambiguity(claim), *(statements(claim.recovery) if claim.recovery else [])]
        case LayerAgreement():
            return [_layer_agreement(claim)]
        case LayerDifference(on_shorter_inputs=shorter):
            return [_layer_separation(claim), *([_layer_agreement(shorter)] if shorter else [])]


def _radius(radius: Fraction, spelling: Spelling) -> str:
    is_short = len(spelling.radius) <= QUOTED_RADIUS_CHARACTERS
    return plain(spelling.radius) if is_short else number(radius, ROUND_CEILING)


def _scale(spelling: Spelling) -> str:
    scale = plain(spelling.scale)
    return f"with scale {scale}" if len(scale) <= QUOTED_SCALE_CHARACTERS else "with this model's scale"


def _fitting(is_admissible: bool, evidence: str) -> str:
    if is_admissible:
        return f"This model gives those {evidence}."
    return f"No model is shown to give all of those {evidence}, so there may be none."


def _unique(evidence: str, only: str, max_denominator: int) -> str:
    return (
        f"This model gives those {evidence}, and is the only {only} are fractions "
        f"with denominators at most {whole_number(max_denominator)}."
    )


def _transformer(claim: TransformerRecovery) -> list[str]:
    radius, _, spelling = claim.evidence.bounds
    enclosed = (
        "In reduced form, a one-layer Transformer outputs (v.z + the sum of +-|B.z|)/2 on its mean token z, "
        "with one term for each kink: parallel units share one, and dead units have none. "
        f"Every such Transformer ({_scale(spelling)}, with at most {counted(claim.kinks, 'kink')}) that "
        f"gives these {len(claim.evidence.transcript):,} answers is within {_radius(radius, spelling)} of "
        "this model in each entry of W, v and B, up to the order of the kinks and the sign of each B."
    )
    if claim.max_denominator is None:
        return [enclosed, _fitting(claim.is_admissible, "answers")]
    return [enclosed, _unique("answers", "one whose W, v and B", claim.max_denominator)]


def _labels(claim: LabelRecovery) -> list[str]:
    evidence = claim.evidence
    radius, _, spelling = evidence.bounds
    assumed = _scale(spelling) + ("" if evidence.bias else ", without u or c")
    parameters, scaled = ("W, u, v and c", "v and c are") if evidence.bias else ("W and v", "v is")
    enclosed = (
        f"Every single head ({assumed}) that gives these {len(evidence.transcript):,} labels is within "
        f"{_radius(radius, spelling)} of this model in each entry of {parameters}, once {scaled} divided by "
        f"|v[{evidence.pivot}]|."
    )
    if claim.max_denominator is None:
        return [enclosed, _fitting(claim.is_admissible, "labels")]
    return [enclosed, _unique("labels", "such head whose entries, after that,", claim.max_denominator)]


def _enclosed(claim: Enclosed) -> str:
    radius = _radius(claim.radius, claim.spelling)
    parameters = "W, u, v and c" if claim.assumptions.bias else "W and v"
    heads = claim.assumptions.max_heads
    rivals = "single head" if heads == 1 else f"sum of at most {heads} heads"
    order = "" if heads == 1 else ", once its heads are put in order"
    return (
        f"Every {rivals} ({_assumed(claim)}) that gives these {len(claim.transcript):,} answers "
        f"is within {radius} of this model in each entry of {parameters}{order}."
    )


def _assumed(claim: Enclosed) -> str:
    parts = [_scale(claim.spelling)]
    if not claim.assumptions.bias:
        parts.append("without u or c")
    if claim.assumptions.max_rank is not None:
        parts.append(f"with W of rank at most {claim.assumptions.max_rank}")
    if rows := claim.assumptions.zero_rows:
        parts.append(f"with {'W and u' if claim.assumptions.bias else 'W'} zero in {_places(rows, 'row')}")
    if columns := claim.assumptions.zero_columns:
        parts.append(f"with W and v zero in {_places(columns, 'column')}")
    return ", ".join(parts)


def _places(indices: tuple[int, ...], noun: str) -> str:
    if len(indices) > 2 * SHOWN:
        return f"the {counted(len(indices), noun)} that the certificate lists"
    return f"{noun}{'s' * (len(indices) > 1)} {' '.join(map(str, indices))}"


def _ambiguity(claim: Ambiguity) -> str:
    if not isinstance(claim.scope, Plane):
        return f"The two heads differ, and both give the certificate's {counted(len(claim.scope), 'answer')}."
    normal, level = claim.scope.normal, claim.scope.level
    is_short = len(normal) <= 2 * SHOWN and all(height(x) < EXACT_BITS for x in (*normal, level))
    plane = f"({', '.join(map(str, normal))}).x = {level}" if is_short else "the certificate's equation"
    return f"The two heads differ, and give the same output on every input whose tokens x satisfy {plane}."


def _agreement(claim: Agreement) -> str:
    return f"The two models give the same output on all real inputs {lengths(claim.length)}."


def _separation(claim: Separation) -> str:
    return (
        f"On the given input of {counted(len(claim.input), 'token')}, "
        f"output {claim.output} differs by at least {number(claim.gap, ROUND_FLOOR)}."
    )


def _layer_agreement(claim: LayerAgreement) -> str:
    where = "at every token" if claim.every_token else "at the last token"
    sentence = f"The two models give the same output {where}, on all real inputs {lengths(claim.length)}"
    if claim.left.mask == "cross":
        return f"{sentence} with a key besides the query, {_masks(claim)}."
    limit = "" if claim.every_token else " Nothing is established about earlier tokens."
    return f"{sentence}, {_masks(claim)}.{limit}"


def _layer_separation(claim: LayerDifference) -> str:
    at, length = claim.prompt.at, claim.prompt.length
    where = "the last token" if at == length - 1 else f"token {at:,} (counted from 0)"
    return (
        f"On the given input of {counted(length, 'token')}, read at {where} {_masks(claim)}, "
        f"output {claim.output} differs by at least {number(claim.gap, ROUND_FLOOR)}."
    )


def _masks(claim: LayerAgreement | LayerDifference) -> str:
    left, right = (f"a {x.mask} mask" if x.mask else "no stated mask" for x in (claim.left, claim.right))
    return (
        f"with {left} on both sides" if left == right else f"with {left} on the left and {right} on the right"
    )


def _witness(claim: Witness) -> list[str]:
    sentences = ["The two parameter sets differ.", _agreement(claim.agreement)]
    if claim.distinct:
        sentences.append("No two heads of a side share their scores, and no v is zero.")
    if claim.separation is not None:
        sentences.append(_separation(claim.separation))
    return sentences
