"""What `identify` found, as a proposition in LaTeX. The formula is written from the certificate's steps."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from exactattn.ambiguity.families import naming
from exactattn.ambiguity.families.certifying import Certified
from exactattn.checker.claims import Identifiability, Membership
from exactattn.checker.formulas import Family
from exactattn.checker.phrases import EXACT_BITS
from exactattn.checker.wording import statements
from exactattn.checker.wording.formulas import Notation, written
from exactattn.checker.work import height
from exactattn.display import latex
from exactattn.errors import InputError, counted, listed
from exactattn.families.design import Design
from exactattn.families.ranks import Ranks
from exactattn.keywords import keyword

_MOST_LINES = 600  # of a formula; some pages

Witness = Mapping[str, Mapping[str, Any]]


def _definition(family: Family) -> str:
    """Formulas in running text, which LaTeX can break across lines."""
    notation = Notation(
        [*map(naming.latex_name, family.names)],
        family.dim,
        latex.number,
        entry=r"\mathsf{{X}}_{{{},{}}}",
        step=r"\mathsf{{s}}_{{{}}}",
        function=r"\operatorname{{{}}}({})",
        root=r"\sqrt{{{}}}",
        times=r" \cdot ",
        reciprocal="({})^{{-1}}",
    )
    paragraphs, lines = [], 0
    for length, formula in family.formulas.items():
        definitions, results = written(formula, notation)
        if (lines := lines + len(definitions)) > _MOST_LINES:
            raise InputError(
                f"the formula is too long for a page; lower {keyword('dim')} or {keyword('length')}"
            )
        value = results[0] if len(results) == 1 else "(" + r",\allowbreak ".join(results) + ")"
        where = ",\n".join(f"${name} = {text}$" for name, text in definitions)
        paragraphs.append(
            f"On {counted(length, 'token')}, $f = {value}$" + (f", where\n{where}." if where else ".")
        )
    return "{\\raggedright\n" + "\\par\n".join(paragraphs) + "\\par}\n\\noindent "


def setting(name: str | None, family: Family) -> str:
    """The family, with its formulas."""
    named = "of the certificate" if name is None else rf"\texttt{{{latex.text(name)}}}"
    labels = ", ".join(f"${naming.latex_name(label)}$" for label in naming.arrays(family.names))
    signs = [
        f"${naming.latex_name(x)} {'>' if sign > 0 else '<'} 0$"
        for x, sign in zip(family.names, family.signs, strict=True)
        if sign
    ]
    return (
        rf"Let $f$ be the family {named}, with ${len(family.names)}$ real parameters "
        f"in {', '.join([labels, *signs])}. Its tokens are the rows of $\\mathsf{{X}}$, of width "
        f"${family.dim}$, and indices start at $0$.\\par\n"
    ) + _definition(family)


def _array(values: list[list[Any]]) -> str:
    if any(isinstance(x, sympy.Expr) for row in values for x in row):
        return naming.latex_formula(sympy.Matrix(values) if np.size(values) > 1 else values[0][0])
    return (
        latex.number(values[0][0]) if np.size(values) == 1 else latex.matrix(np.array(values, dtype=object))
    )


def value_lines(family: Family, *members: Mapping[str, Any]) -> list[str]:
    """An equation for each array of one member, and beside it that of a second."""
    lines = []
    for label, rows in naming.arrays(family.names).items():
        one, *others = (
            _array([[values[family.names[k]] for k in row] for row in rows]) for values in members
        )
        name = naming.latex_name(label)
        lines.append(
            " & ".join([f"{name} &= {one}", *(f"{name}' &= {name if x == one else x}" for x in others)])
        )
    return lines


def certificate_latex(claim: Identifiability | Membership, certificate: bytes) -> str:
    """From a certificate alone, in the checker's own words."""
    family = claim.evidence.family
    members = claim.evidence.members[:2] if isinstance(claim, Membership) else ()
    try:
        text = setting(None, family)
    except InputError:
        text = "Let $f$ be the family whose formulas the certificate holds. "
    text += latex.text(" ".join(statements(claim)))
    if not members or max(height(x) for member in members for x in member) >= EXACT_BITS:
        return latex.proposition(
            f"{text} The members are those in the certificate.", [], [], latex.proved_by(certificate)
        )
    lines = value_lines(family, *(dict(zip(family.names, member, strict=True)) for member in members))
    return latex.proposition(text, [], lines, latex.proved_by(certificate))


def _determined(family: Family, certified: Certified, rank: int) -> str:
    """Nothing, unless the symmetries account for all that the rank lacks."""
    if certified.claim.evidence.symmetries is None:
        return ""
    symbols = [sympy.Symbol(family.names[k]) for k in sorted(certified.claim.determined)]
    kept = [f"${naming.latex_formula(x)}$" for x in (*symbols, *certified.invariants)]
    determined = f", and the outputs determine {listed(kept)}" if kept else ""
    near = f"Near the certificate's member, the Jacobian of $f$ in the parameters has rank ${rank}$"
    return f"{{\\raggedright {near}{determined}.\\par}}\n\\noindent "


def family_latex(
    name: str,
    design: Design,
    inputs: str,
    ranks: Ranks,
    certified: Certified | None,
    witness: Witness | None,
    change: naming.Change | None,
) -> str:
    """`inputs` says in words which the claim is about."""
    family, lines = design.family, []
    rank = f"On {inputs}, the Jacobian of $f$ in the parameters has rank"
    where = "almost everywhere in the region around the member in which $f$ is analytic"
    if witness and change and certified:
        lines = value_lines(family, *witness.values())
        claim = (
            f"The family is not identifiable from {inputs}: the two parameter sets below give the same "
            f"outputs on them, wherever both are defined. They are related by {change.latex()}."
        )
        claim = _determined(family, certified, ranks.rank) + claim
    elif certified:
        claim = (
            f"{rank} ${ranks.rank}$ {where}. There $f$ is locally identifiable: no other nearby parameters "
            "give the same outputs. "
        )
        is_counted = certified.claim.evidence.census is not None
        claim += latex.text(statements(certified.claim)[-1]) if is_counted else "Distant ones may."
    else:
        claim = f"{rank} at least ${ranks.rank}$ {where}. Whether $f$ is identifiable was not decided."
    established = "Proved in ball arithmetic at a rational point, with no certificate."
    if certified:
        established = latex.proved_by(bytes(certified.certificate))
    label = f"prop:{re.sub('[^A-Za-z0-9]+', '-', name).strip('-') or 'family'}-d{family.dim}"
    return latex.proposition(setting(name, family) + claim, [], lines, established, label)
