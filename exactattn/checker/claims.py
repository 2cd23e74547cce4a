"""What an accepted certificate establishes. Only the kernel makes these."""

from dataclasses import dataclass, field
from fractions import Fraction

from .certificates import (
    Assumptions,
    FamilyCertificate,
    LabelCertificate,
    MemberCertificate,
    Plane,
    Query,
    Spelling,
    TransformerCertificate,
)
from .layers import Layer, Prompt
from .models import Input, Model


@dataclass(frozen=True)
class Enclosed:
    """Every admissible model, once its heads are reordered, is within `radius` of this one in each entry.

    A real model is admissible if it has this one's scale, meets the assumptions, and has each output inside
    its answer in the transcript. There may be none, unless this one is shown to be admissible.
    """

    model: Model
    assumptions: Assumptions
    transcript: tuple[Query, ...] = field(repr=False)
    radius: Fraction
    spelling: Spelling = field(repr=False, compare=False)
    is_admissible: bool


@dataclass(frozen=True)
class Exact:
    """Besides the enclosure, the model is admissible.

    It is the only admissible model whose entries are fractions with denominators at most `max_denominator`.
    """

    enclosure: Enclosed
    max_denominator: int


@dataclass(frozen=True)
class TransformerRecovery:
    """Every admissible Transformer is within the certificate's radius of its model, in reduced form.

    That form is (v·z + Σ ±|B·z|)/2, up to the order of the terms and the sign of each B. A Transformer is
    admissible if it has the model's scale, has at most `kinks` such terms, and gives the answers. With a
    `max_denominator`, the model is the only admissible one whose W, v and B have no larger denominators.
    """

    evidence: TransformerCertificate = field(repr=False)
    kinks: int
    is_admissible: bool
    max_denominator: int | None


@dataclass(frozen=True)
class LabelRecovery:
    """Every head that gives the labels is within the certificate's radius of its model, once it is scaled.

    It is scaled by the positive factor on v and c that makes v ±1 at the pivot. With a `max_denominator`,
    the model is the only such head whose entries have no larger denominators.
    """

    evidence: LabelCertificate = field(repr=False)
    is_admissible: bool
    max_denominator: int | None


@dataclass(frozen=True)
class Agreement:
    """The models give the same outputs on all real inputs of at most `length` tokens."""

    left: Model
    right: Model
    length: int | None  # None for every length


@dataclass(frozen=True)
class Separation:
    """On this input, this output of the two models differs by at least `gap`, which is positive."""

    left: Model
    right: Model
    input: Input
    output: int
    gap: Fraction


@dataclass(frozen=True)
class Difference:
    """The models are different functions."""

    separation: Separation
    on_shorter_inputs: Agreement | None  # None if it was not claimed, or no input is shorter


@dataclass(frozen=True)
class Witness:
    """Two sums of heads that differ as written, and yet agree."""

    agreement: Agreement
    distinct: bool  # if true, no two heads of a side share their scores, and no v is zero
    separation: Separation | None


@dataclass(frozen=True)
class Ambiguity:
    """Two heads that differ, and yet agree on all inputs of tokens in a plane, or both give some answers."""

    left: Model
    right: Model
    scope: Plane | tuple[Query, ...] = field(repr=False)
    recovery: Enclosed | Exact | None  # of the left one


@dataclass(frozen=True)
class LayerAgreement:
    """The layers give the same outputs on all real inputs of at most `length` tokens.

    Under a cross mask an input has two tokens or more.
    """

    left: Layer
    right: Layer
    length: int | None  # None for every length
    every_token: bool  # or else only at the last, since a side states no mask


@dataclass(frozen=True)
class LayerDifference:
    """On this prompt, this output of the two layers differs by at least `gap`, which is positive."""

    left: Layer
    right: Layer
    prompt: Prompt
    output: int
    gap: Fraction
    on_shorter_inputs: LayerAgreement | None  # None if it was not claimed, or no input is shorter


@dataclass(frozen=True)
class Identifiability:
    """What the outputs on the certificate's inputs determine of a family's members.

    The two members of each of its twins give the same outputs wherever both are defined, and differ in
    the `undetermined` parameters. Two members in its rank's box that differ only in the rank's columns give
    different outputs on the rank's rows. Near the rank's point, members with the same outputs agree in the
    `determined` parameters and in the invariants. With a census, its members are all those within its bound
    that are the same function as the point.
    """

    evidence: FamilyCertificate = field(repr=False)
    determined: frozenset[int]
    undetermined: frozenset[int]


@dataclass(frozen=True)
class Membership:
    """Every admissible member of the family is within the certificate's radius of one that it lists.

    A member is admissible if it has each output inside its answer, and lies within the elimination's bound,
    or else within the neighbourhood's reach of the first. With a `max_denominator`, the first is admissible,
    and within the radius no other member is made of fractions with such denominators. A certificate without a
    proof establishes only that its two members differ, and that both give the answers.
    """

    evidence: MemberCertificate = field(repr=False)
    max_denominator: int | None


Claim = (
    Identifiability
    | Membership
    | Enclosed
    | Exact
    | TransformerRecovery
    | LabelRecovery
    | Agreement
    | Difference
    | Witness
    | Ambiguity
    | LayerAgreement
    | LayerDifference
)


def models_of(claim: Claim) -> dict[str, Model | Layer]:
    """The models that a claim is about, under their keys in the certificate."""
    match claim:
        case Exact():
            return {"model": claim.enclosure.model}
        case Enclosed():
            return {"model": claim.model}
        case TransformerRecovery() | LabelRecovery():
            return {"model": claim.evidence.model}
        case Agreement() | Ambiguity() | LayerAgreement() | LayerDifference():
            return {"left": claim.left, "right": claim.right}
        case Difference():
            return {"left": claim.separation.left, "right": claim.separation.right}
        case Identifiability() | Membership():
            return {}
        case Witness():
            return models_of(claim.agreement)
