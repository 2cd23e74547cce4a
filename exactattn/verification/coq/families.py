"""A certificate about a family as a Coq file: its formulas, and its verdict as a theorem about them."""

from collections.abc import Sequence

from exactattn.checker.certificates import FamilyCertificate, Rank, Twins
from exactattn.checker.formulas import Family, Formula, Step
from exactattn.checker.models import Vector
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.verification.coq import data
from exactattn.verification.coq.twins import agreement_proof

MOST_STEPS, MOST_INPUTS = 4_000, 100
_COVERED = ("reciprocal", "exp", "log", "sin", "cos", "abs")

_HEADER = """\
(** The verdict of an exactattn certificate on a family of models, as a theorem about the real numbers.

    To check it, install Coq and Coq Interval, and run

      coqc -Q "$(exactattn coq-library)" ExactAttn {name}

    To read the theorem you need only the definitions in Certified/Formulas.v.  formula_N gives the outputs
    on N tokens of width {dim}, and the parameters stand in the order of the certificate's names.  The proof
    holds if coqc reports no error.  It ends by listing the axioms, as docs/coq.md explains. *)

From ExactAttn Require Import Certified.{module}."""


def unary(function: str) -> str:
    if function not in _COVERED:
        raise InputError(f"Coq covers no family with {function}, or with π; drop {keyword('coq')}")
    return function.capitalize()


def probe(family: Family, x: Vector, output: int) -> str:
    formula = f"formula_{len(x) // family.dim}"
    return f"{{| probed := {formula}; probe_input := {data.vector(x)}%Q; probe_output := {output} |}}"


def precision(bits: int) -> str:
    return f"(Bignums.BigZ.BigZ.BigZ.of_Z {bits})"


def _step(step: Step) -> str:
    operation, operands, detail = step
    if operation == "number":
        return f"Constant {data.fraction(detail)}"
    if operation in ("parameter", "input"):
        return f"{'Input' if operation == 'input' else 'Param'} {detail}"
    if operation in ("sum", "product"):
        return f"{'Plus' if operation == 'sum' else 'Times'} {operands[0]} {operands[1]}"
    return f"Apply {unary(operation)} {operands[0]}"


def _formula(formula: Formula) -> str:
    if len(formula.steps) > MOST_STEPS:
        raise InputError(f"Coq is given formulas of at most {MOST_STEPS:,} steps; drop {keyword('coq')}")
    steps = data.listed((f"(* {k} *) {_step(step)}" for k, step in enumerate(formula.steps)), "\n   ")
    return f"{{| steps :=\n  {steps};\n  results := {data.indices(formula.outputs)} |}}"


def _identifiable(certificate: FamilyCertificate, rank: Rank, theorem: str) -> list[str]:
    probes = (probe(certificate.family, x, output) for x, output in rank.rows)
    inverse = tuple(row for _, row in sorted(zip(rank.columns, rank.inverse, strict=True)))
    listed = data.listed(probes, "\n   ")
    return [
        f"Definition probes : list Probe :=\n  {listed}.",
        f"Definition member : list Q := {data.vector(rank.point)}%Q.",
        "(** A hint for the proof.  The theorem does not mention it. *)\n"
        f"Definition inverse : list (list Q) :=\n  {data.rows(inverse, 2)}%Q.",
        "(** No two members within the radius of this one give the same outputs on the probes. *)\n"
        f"Theorem {theorem} : tell_apart probes {data.fraction(rank.radius)} member.\nProof.\n"
        f"  refine (test_sound {precision(rank.bits)} inverse _ _ _ _).\n"
        "  vm_cast_no_check (eq_refl true).\nQed.",
    ]


def _not_identifiable(certificate: FamilyCertificate, twins: Twins, theorem: str) -> list[str]:
    family = certificate.family
    if len(certificate.inputs or ()) > MOST_INPUTS:
        raise InputError(f"Coq is given a witness on at most {MOST_INPUTS} queries; drop {keyword('coq')}")
    cases: list[tuple[int, Vector | None]] = [(length, None) for length in family.formulas]
    if certificate.inputs:
        cases = [(len(x) // family.dim, x) for x in certificate.inputs]
    claims, lemmas = [], []
    for index, (length, x) in enumerate(cases):
        at = "x" if x is None else f"(input_of {data.vector(x)}%Q)"
        equation = f"outputs_of formula_{length} first {at} = outputs_of formula_{length} second {at}"
        claims.append(f"(forall x, {equation})" if x is None else equation)
        script = agreement_proof(
            family.formulas[length], twins, length * family.dim, x, f"formula_{length}, first, second"
        )
        lemmas.append(
            "\n  ".join([f"Lemma agree_{index} : {claims[-1]}.\nProof.", "intros.", *script]) + "\nQed."
        )
    signs = data.listed(f"({sign})" for sign in family.signs)
    statement = " /\\\n  ".join(
        [f"signed {signs}%Z first", f"signed {signs}%Z second", "first <> second", *claims]
    )
    agreements = "".join(f"  split; [exact agree_{index}|].\n" for index in range(len(cases) - 1))
    return [
        f"Definition first : list R := map Q2R {data.vector(twins.left)}%Q.",
        f"Definition second : list R := constants\n{_formula(twins.right)}.",
        *lemmas,
        "(** Two different members give the same outputs. *)\n"
        f"Theorem {theorem} :\n  {statement}.\nProof.\n"
        "  do 2 (split; [unfold first, second; unfold_steps; signs_hold|]).\n"
        "  split; [unfold first, second; unfold_steps; members_differ|].\n"
        f"{agreements}  exact agree_{len(cases) - 1}.\nQed.",
    ]


def family_file(family: Family, module: str, claim: Sequence[str], name: str, theorem: str) -> str:
    formulas = [f"Definition formula_{n} : Formula :=\n{_formula(x)}." for n, x in family.formulas.items()]
    header = _HEADER.format(name=name, dim=family.dim, module=module)
    return "\n\n".join([header, *formulas, *claim, f"Print Assumptions {theorem}."]) + "\n"


def family_source(certificate: FamilyCertificate, name: str, theorem: str) -> str:
    """For a family that is not identifiable, the theorem is about the first witness."""
    if certificate.twins:
        module, claim = "Twins", _not_identifiable(certificate, certificate.twins[0], theorem)
    else:
        assert certificate.rank is not None  # the parser has seen to that
        module, claim = "Slopes", _identifiable(certificate, certificate.rank, theorem)
    return family_file(certificate.family, module, claim, name, theorem)
