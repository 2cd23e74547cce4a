"""A certificate about a member as a Coq file: the answers, the listed members, and a theorem."""

from collections.abc import Iterable
from fractions import Fraction
from math import floor

from exactattn.checker import eliminations as lines
from exactattn.checker.certificates import MemberCertificate, Neighbourhood, Observation
from exactattn.checker.eliminations import Elimination, Polynomial, Trace
from exactattn.checker.formulas import Family
from exactattn.checker.kernel.arithmetic import log2_above
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.verification.coq import data
from exactattn.verification.coq.families import family_file, precision, probe, unary

MOST_ANSWERS = 2_000
_SPARE_BITS = 64
_HINTS = "(** Hints for the proof.  The theorem does not mention them. *)"
_COMPUTE = "vm_cast_no_check (eq_refl true)."


def _terms(p: Polynomial) -> str:
    terms = (
        f"({data.fraction(Fraction(x, p.bottom))}%Q, {data.indices(map(ord, m))})" for m, x in p.terms.items()
    )
    return data.listed(terms)


def _rule(line: lines.Line) -> str:
    match line:
        case lines.Coefficient(order, value, weights):
            pairs = data.listed(f"({k}%nat, {data.fraction(w)}%Q)" for k, w in weights)
            return f"Coefficient {order} {data.fraction(value)} {pairs}"
        case lines.Combination(terms):
            return "Combination " + data.listed((f"({k}%nat, {_terms(p)})" for k, p in terms), "\n    ")
        case lines.Estimate(polynomial):
            return f"Estimate {_terms(polynomial)}"
        case lines.Reciprocal(atom):
            return f"OfReciprocal {atom}"
        case lines.Logarithm(atom, earlier, value):
            return f"Logarithm {atom} {earlier} {data.fraction(value)}"


def _trace(trace: Trace) -> str:
    match trace.end:
        case lines.Arrival(member, used):
            end = f"Arrival {member} {data.indices(used)}"
        case lines.Absurdity(line, root):
            end = f"Absurdity {line} {_terms(root)}"
        case lines.Either(line, (p, q), (first, second)):
            end = f"Either {line} {_terms(p)} {_terms(q)}\n  ({_trace(first)})\n  ({_trace(second)})"
    rules = data.listed(map(_rule, trace.lines), "\n   ")
    return f"after\n  {rules}\n  ({end})"


def _observations(family: Family, transcript: Iterable[Observation]) -> str:
    each = (
        f"{{| asked := {probe(family, y.x, y.output)};\n      at_least := {data.fraction(y.answer[0])};\n"
        f"      at_most := {data.fraction(y.answer[1])} |}}"
        for y in transcript
    )
    return "Definition answers : list Observation :=\n  " + data.listed(each, "\n   ") + "."


def _local(certificate: MemberCertificate, near: Neighbourhood, theorem: str) -> list[str]:
    reach, radius = map(data.fraction, (near.reach, certificate.radius))
    return [
        _observations(certificate.family, (certificate.transcript[k] for k in near.rows)),
        f"Definition member : list Q := {data.vector(certificate.members[0])}%Q.",
        f"{_HINTS}\nDefinition inverse : list (list Q) :=\n  {data.rows(near.inverse, 2)}%Q.",
        "(** Every member within the first distance that gives the answers is within the second. *)\n"
        f"Theorem {theorem} : only_this_nearby {reach} answers {radius} member.\nProof.\n"
        f"  refine (nearby_sound {precision(near.bits)} inverse _ _ _ _ _).\n  {_COMPUTE}\nQed.",
    ]


def _fine(certificate: MemberCertificate, least: int) -> str:
    widths = (high - low for low, high in (y.answer for y in certificate.transcript) if high > low)
    return precision(max([least, *(log2_above(1 / width) + _SPARE_BITS for width in widths)]))


def _signs(family: Family) -> str:
    return f"Definition signs : list Z := {data.listed(f'({sign})' for sign in family.signs)}%Z."


def _both(certificate: MemberCertificate, theorem: str) -> list[str]:
    one, other = certificate.members
    place = next((k for k, (x, y) in enumerate(zip(one, other, strict=True)) if x != y), 0)
    return [
        _observations(certificate.family, certificate.transcript),
        _signs(certificate.family),
        f"Definition one : list Q := {data.vector(one)}%Q.",
        f"Definition other : list Q := {data.vector(other)}%Q.",
        "(** Two different members give the answers. *)\n"
        f"Theorem {theorem} : both_answer signs answers one other.\nProof.\n"
        f"  refine (both_sound {_fine(certificate, _SPARE_BITS)} {place} _ _ _ _ _).\n  {_COMPUTE}\nQed.",
    ]


def _global(certificate: MemberCertificate, elimination: Elimination, theorem: str) -> list[str]:
    fine = _fine(certificate, elimination.bits)
    given = f"signs {data.fraction(elimination.bound)} answers {data.fraction(certificate.radius)}"
    atoms = data.listed(f"({unary(function)}, {_terms(p)})" for function, p in elimination.atoms)
    epsilon = data.fraction(Fraction(1, 1 << elimination.scale))
    meaning = "Every member within the bound that gives the answers is within the radius of a listed one."
    statement = f"only_these {given} (member :: twins)"
    hints = f"{precision(elimination.bits)} {fine} {epsilon} atoms trace"
    proof = f"refine (elimination_sound {hints} _ _ _ _ _ _).\n    {_COMPUTE}"
    if certificate.max_denominator is not None:
        meaning += (
            "\n    The first gives the answers, and is the only one near it that is made of short fractions."
        )
        statement += f" /\\\n  exactly_this {given} {data.integer(floor(certificate.max_denominator))} member"
        proof = f"split.\n  - {proof}\n  - refine (exactly_sound {fine} _ _ _ _ _ _ _).\n    {_COMPUTE}"
    return [
        _observations(certificate.family, certificate.transcript),
        _signs(certificate.family),
        f"Definition member : list Q := {data.vector(certificate.members[0])}%Q.",
        f"Definition twins : list (list Q) :=\n  {data.rows(certificate.members[1:], 2)}%Q.",
        f"{_HINTS}\nDefinition atoms : list (Unary * Terms) := {atoms}.",
        f"Definition trace : Trace := {_trace(elimination.trace)}.",
        f"(** {meaning} *)\nTheorem {theorem} :\n  {statement}.\nProof.\n  {proof}\nQed.",
    ]


def member_source(certificate: MemberCertificate, name: str, theorem: str) -> str:
    if len(certificate.transcript) > MOST_ANSWERS:
        raise InputError(f"Coq is given at most {MOST_ANSWERS:,} answers of a family; drop {keyword('coq')}")
    if isinstance(proof := certificate.proof, Elimination):
        claim = _global(certificate, proof, theorem)
    elif proof is None:
        claim = _both(certificate, theorem)
    else:
        claim = _local(certificate, proof, theorem)
    return family_file(certificate.family, "Members", claim, name, theorem)
