"""What a certificate says, once parsed. Sizes fit and indices are in range, but nothing is proved yet."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from .eliminations import Elimination
from .formulas import Family, Formula
from .layers import Layer, Prompt
from .models import Input, Interval, Model, Rows, Token, Vector


@dataclass(frozen=True, slots=True)
class Query:
    input: Input
    answer: Interval


@dataclass(frozen=True)
class Assumptions:
    """The class of models that a recovery speaks of. The model's scale is assumed too."""

    bias: bool  # whether u and c may be non-zero
    max_rank: int | None  # of W
    max_heads: int
    # W and u are 0 in these rows, and W and v in these columns. That removes what a vocabulary leaves open.
    zero_rows: tuple[int, ...] = field(default=(), repr=False)
    zero_columns: tuple[int, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Plan:
    """The directions of the probes: a_i = e_i + signs[i]·e_pivot."""

    pivot: int
    signs: tuple[int, ...]


@dataclass(frozen=True)
class System:
    """Answers that each give one linear equation, and the sparse rows of nearly the inverse of its matrix."""

    answers: tuple[int, ...]
    inverse: tuple[Token, ...]


@dataclass(frozen=True)
class Design:
    """Any tokens, for one head. Each of the `scores` is for one last token, which `last_inverse` then undoes.

    Without that inverse, there is one system for all of W and u.
    """

    values: System
    scores: tuple[System, ...]
    last_inverse: tuple[Token, ...] | None


@dataclass(frozen=True)
class Grid:
    """The points (a[i], b[j]) at which a sum of heads was asked: d of a, and d of b, or d + 1 with biases."""

    a: tuple[Token, ...]
    b: tuple[Token, ...]
    a_inverse: Rows  # nearly that of the matrix whose rows are the a
    b_inverse: Rows  # likewise, with a last column of ones if there are biases
    line: Fraction  # λ: a third point lies this far from the first a or b towards another


@dataclass(frozen=True)
class Cross:
    """As many rows and columns as the assumed rank, and nearly the inverse of the block where they meet."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    inverse: Rows


@dataclass(frozen=True)
class Evidence:
    """All of a recovery certificate but its claim."""

    model: Model
    assumptions: Assumptions
    plan: Plan | Design | Grid  # a grid is for a sum of heads
    cross: Cross | None  # given exactly when a rank is assumed
    transcript: tuple[Query, ...]


@dataclass(frozen=True)
class Spelling:
    """How the file wrote two numbers that the statements quote. No check reads it."""

    scale: str
    radius: str


class Bounds(NamedTuple):
    """The `claim` of a certificate that recovers a model."""

    radius: Fraction
    max_denominator: Fraction | None  # given for the status "exact"
    spelling: Spelling


@dataclass(frozen=True)
class RecoveryCertificate:
    evidence: Evidence
    bounds: Bounds


@dataclass(frozen=True)
class Lines:
    """The lines start + t·step, and start + e_j + t·step for each j."""

    start: Vector
    step: Vector


@dataclass(frozen=True)
class TransformerCertificate:
    model: Model
    transcript: tuple[Query, ...]
    lines: Lines
    piece: Vector  # a point on the same side of each kink as the tokens of every two-token input
    design: Design  # over the answers that follow for one head
    bounds: Bounds


@dataclass(frozen=True, slots=True)
class Label:
    input: Input
    is_positive: bool  # whether the output is above 0


@dataclass(frozen=True)
class LabelCertificate:
    model: Model
    bias: bool
    transcript: tuple[Label, ...]
    pivot: int
    brackets: tuple[tuple[int, int], ...]  # the places of a negative label and a positive one
    design: Design  # over one answer for each bracket
    bounds: Bounds


@dataclass(frozen=True)
class SeparatingInput:
    """An input, and an interval around one output of each model on it."""

    input: Input
    output: int
    left: Interval
    right: Interval


@dataclass(frozen=True)
class EquivalenceCertificate:
    left: Model
    right: Model
    separation: SeparatingInput | None  # None claims that the models are equal
    shortest: bool


@dataclass(frozen=True)
class WitnessCertificate:
    left: Model
    right: Model
    length: int | None  # None for every length
    distinct: bool
    separation: SeparatingInput | None


@dataclass(frozen=True)
class Plane:
    """The tokens x with normal·x = level."""

    normal: Vector
    level: Fraction


@dataclass(frozen=True)
class AmbiguityCertificate:
    """Two heads that agree on all tokens in a plane, or that both give some answers."""

    left: Model
    right: Model
    scope: Plane | tuple[Query, ...]
    recovery: RecoveryCertificate | None  # of the left one


@dataclass(frozen=True)
class LayerSeparation:
    """As a `SeparatingInput`, but with runs of tokens, and read at any one of them."""

    prompt: Prompt
    output: int
    left: Interval
    right: Interval


@dataclass(frozen=True)
class LayerCertificate:
    """An equivalence that needs the second format."""

    left: Layer
    right: Layer
    separation: LayerSeparation | None  # None claims that the layers are equal
    shortest: bool


@dataclass(frozen=True)
class Rank:
    """Each row of the Jacobian is an input and an output. In a box, `inverse` nearly inverts `columns`."""

    point: Vector
    radius: Fraction
    bits: int
    rows: tuple[tuple[Vector, int], ...]
    columns: tuple[int, ...]
    inverse: Rows


@dataclass(frozen=True)
class Twins:
    """Two members. The second is the outputs of a formula, since it may be irrational."""

    left: Vector
    right: Formula
    defined_on: tuple[Vector, ...]  # inputs on which both are defined


@dataclass(frozen=True)
class Symmetries:
    """Directions that no output sees, as formulas in the parameters, and functions that they leave alone."""

    fields: tuple[Formula, ...]
    inverse: Rows  # of the fields' entries outside the rank's columns
    invariants: Formula | None


@dataclass(frozen=True)
class Observation:
    """An interval around one output on one input."""

    x: Vector
    output: int
    answer: Interval


@dataclass(frozen=True)
class Neighbourhood:
    """A box around a member, in which `inverse` nearly inverts the Jacobian of these answers."""

    reach: Fraction
    bits: int
    rows: tuple[int, ...]
    inverse: Rows


@dataclass(frozen=True)
class MemberCertificate:
    """The first of the `members` is the one that was recovered, and any others are its twins.

    With no `proof`, the claim is only that two members both give the answers.
    """

    family: Family
    members: Rows
    transcript: tuple[Observation, ...]
    proof: Elimination | Neighbourhood | None
    radius: Fraction
    max_denominator: Fraction | None  # given for the status "exact"


@dataclass(frozen=True)
class Census:
    """Every member that is the same function as a rank's point. Each has an inverse, for the rank's rows."""

    enclosure: MemberCertificate
    inverses: tuple[Rows, ...]


@dataclass(frozen=True)
class FamilyCertificate:
    """With twins it claims that the family is not identifiable, and without, that it is so locally."""

    family: Family
    inputs: tuple[Vector, ...] | None  # None for all real inputs of the formulas' lengths
    rank: Rank | None
    twins: tuple[Twins, ...]
    symmetries: Symmetries | None
    census: Census | None = None


Certificate = (
    RecoveryCertificate
    | TransformerCertificate
    | LabelCertificate
    | EquivalenceCertificate
    | WitnessCertificate
    | AmbiguityCertificate
    | LayerCertificate
    | FamilyCertificate
    | MemberCertificate
)
