"""From a certificate's bytes to a theorem that Coq has checked, on the allowed axioms alone."""

import os
import re

from exactattn.checker import read
from exactattn.checker.claims import Claim, Identifiability
from exactattn.errors import InputError, Undecided
from exactattn.files import PathLike, scratch_folder, write_file
from exactattn.progress import Progress
from exactattn.verification.coq.library import axioms_of_applied, compiled_library
from exactattn.verification.coq.statement import coq_source
from exactattn.verification.coq.theorems import AUDIT, THEOREM
from exactattn.verification.coq.tools import CoqFailure, compile_file

_NAME = "Certificate.v"

# Under the standard library's real numbers, with the excluded middle.
_OF_THE_REALS = {
    "ClassicalDedekindReals.sig_not_dec",
    "ClassicalDedekindReals.sig_forall_dec",
    "FunctionalExtensionality.functional_extensionality_dep",
    "Classical_Prop.classic",
}
# The kernel's 63-bit integers, and the standard library's statements of what they compute.
_PRIMITIVES = """int add addc addcarryc addmuldiv compare div diveucl diveucl_21 eqb head0 land leb lor lsl
    lsr ltb lxor mod mul mulc sub subc subcarryc tail0"""
_SPECIFICATIONS = """add_spec addc_def_spec addcarryc_def_spec addmuldiv_def_spec compare_def_spec div_spec
    diveucl_21_spec diveucl_def_spec eqb_correct eqb_refl head0_spec land_spec leb_spec lor_spec lsl_spec
    lsr_spec ltb_spec lxor_spec mod_spec mul_spec mulc_spec of_to_Z sub_spec subc_def_spec subcarryc_def_spec
    tail0_spec"""
_OF_MACHINE_INTEGERS = {
    *(f"PrimInt63.{name}" for name in _PRIMITIVES.split()),
    *(f"Uint63.{name}" for name in _SPECIFICATIONS.split()),
}
ALLOWED_AXIOMS = _OF_THE_REALS | _OF_MACHINE_INTEGERS

_FIRST_WITNESS = "that the first two members differ, and give the same outputs,"
_BEYOND_WITNESS = (
    "All else above, such as further pairs, the rank and what is determined, rests on the checker."
)
_THE_RANK = "that no two nearby members give the same outputs,"
_BEYOND_RANK = "The count of members within the bound rests on the checker."


def coverage(claim: Claim) -> tuple[str, list[str]]:
    """The part of a claim that its theorem states, and sentences on the rest."""
    if isinstance(claim, Identifiability) and claim.evidence.twins:
        return _FIRST_WITNESS, [_BEYOND_WITNESS]
    if isinstance(claim, Identifiability) and claim.evidence.census is not None:
        return _THE_RANK, [_BEYOND_RANK]
    return "this claim", []


def source_of(data: bytes, keep: PathLike | None) -> str:
    """The Coq file for a certificate. Raises InputError for a kind that is not covered."""
    name = _NAME if keep is None else os.path.basename(keep)
    if not name.endswith(".v"):
        raise InputError(f"{keep}: end the name of a Coq file with .v")
    usable = re.fullmatch(r"[A-Za-z]\w*\.v", name, re.ASCII)
    return coq_source(read(data), name if usable else f"{_NAME}   (after copying this file to that name)")


def assumptions(printed: str) -> list[str]:
    """The names in the output of Print Assumptions. Each starts a line, and its type may run on, indented."""
    heading, *lines = printed.strip().splitlines() or [""]
    if heading not in ("Axioms:", "Closed under the global context"):
        raise Undecided("Coq did not say what the theorem rests on")
    return [line.split()[0] for line in lines if line[:1].strip()]


def prove_source(
    source: str,
    keep: PathLike | None = None,
    progress: Progress | None = None,
    claim: str = "this claim",
    by_computation: bool = False,
) -> str:
    """A sentence on what Coq proved. Raises Undecided if it did not.

    A proof `by_computation` is one that theorems.py wrote. It has no axioms but those of the lemmas that it
    applies, so it is spared the seconds that Coq takes to find them again.
    """
    if keep is not None:  # first, since it can be taken to a machine that has Coq
        write_file(keep, source)
    library = compiled_library(progress)
    if progress:
        progress("proving in Coq", 0, None)
    with scratch_folder() as folder:
        (folder / _NAME).write_text(
            source.removesuffix(AUDIT) if by_computation else source, encoding="utf-8"
        )
        try:
            printed = compile_file(_NAME, folder, library)
        except CoqFailure as failure:
            raise Undecided(
                f"Coq did not prove the claim, with the library in {library}: {failure}"
            ) from None
    used = assumptions(axioms_of_applied(library) if by_computation else printed)
    integers = [name for name in used if name in _OF_MACHINE_INTEGERS]
    if others := [name for name in used if name not in ALLOWED_AXIOMS]:
        raise Undecided(f"Coq's theorem rests on {others[0]}, which is not an allowed axiom")
    machine = ", and Coq's machine integers" if integers else ""
    return (
        f"Coq proves {claim} as the theorem `{THEOREM}`, over the real numbers. It assumes only the "
        f"standard axioms of the reals{machine}."
    )
