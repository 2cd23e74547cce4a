"""The layout of a Coq file whose theorem follows from the library's by computation."""

from collections.abc import Sequence
from typing import NamedTuple

THEOREM = "certificate"
AUDIT = f"Print Assumptions {THEOREM}.\n"  # the last line of every file
# All that these files apply. Their axioms are listed once, when the library is compiled.
LEMMAS = {
    "Recovery": ("enclosed", "fitted", "exact"),
    "Transformers": ("enclosed", "fitted", "exact"),
    "Labels": ("enclosed", "fitted", "exact"),
    "Ambiguity": ("differ", "plane", "gives"),
    "Pairs": ("agreement", "agreement_up_to", "separation", "written_differently", "distinct"),
}
APPLIED = [f"{module}.{name}_sound" for module, names in LEMMAS.items() for name in names]

_HEADER = """\
(** The claim of an exactattn certificate, as a theorem about the real numbers.

    To check it, install Coq and Coq Interval, and run

      coqc -Q "$(exactattn coq-library)" ExactAttn {name}

    The command in brackets compiles the library, and prints the folder that also holds its source.  To
    read the theorem you need only the definitions in Model.v, Vocabulary.v, Certified/Data.v and
    Certified/Claims.v.  A rational is written p # q, and a long integer in hexadecimal or with [long].

    The proof holds if coqc reports no error.  It ends by listing the axioms: those of the standard library's
    real numbers and machine integers, as docs/coq.md explains. *)

From ExactAttn Require Import Certified.Claims.
From ExactAttn Require Certified.{module}.
"""
_BY_COMPUTATION = "vm_cast_no_check (eq_refl true)"  # the kernel runs the computation, once, at Qed


class Part(NamedTuple):
    """One conjunct of the theorem."""

    meaning: str
    statement: str
    lemma: str  # proves the statement, once a computation gives true


class Theorem(NamedTuple):
    module: str
    data: Sequence[str]
    words: Sequence[str]  # definitions that the statement uses
    parts: Sequence[Part]
    hints: Sequence[str] = ()  # definitions that only the proof uses


def definition(name: str, kind: str, term: str) -> str:
    return f"Definition {name} : {kind} := {term}."


def written(theorem: Theorem, name: str) -> str:
    """`name` is a file name that Coq accepts, for the header."""
    parts = theorem.parts
    assert all(part.lemma.split()[0] in APPLIED for part in parts)
    meaning = "\n    ".join(part.meaning for part in parts)
    statement = " /\\\n  ".join(f"({part.statement})" if len(parts) > 1 else part.statement for part in parts)
    steps = [f"refine ({part.lemma} _).\n    {_BY_COMPUTATION}." for part in parts]
    proof = "\n".join([f"  split.\n  {{ {step} }}" for step in steps[:-1]] + [f"  {{ {steps[-1]} }}"])
    hints = ["(** Hints for the proof.  The theorem does not mention them. *)", *theorem.hints]
    sections = [
        _HEADER.format(name=name, module=theorem.module),
        "(** * The data *)\n\nOpen Scope Q_scope.",
        *theorem.data,
        *(hints if theorem.hints else []),
        "(** * The claim *)\n\nOpen Scope R_scope.",
        *theorem.words,
        f"(** {meaning} *)\nTheorem {THEOREM} :\n  {statement}.\nProof.\n{proof}\nQed.",
        AUDIT,
    ]
    return "\n\n".join(section.rstrip() for section in sections) + "\n"
