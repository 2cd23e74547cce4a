"""A certificate's claim about models as a statement for a paper. The claim is read from the checker."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from exactattn import checker
from exactattn.checker import wording
from exactattn.checker.claims import Claim, Enclosed, Exact, LabelRecovery, TransformerRecovery, models_of
from exactattn.display import latex, statements
from exactattn.formats.certificates import Certificate
from exactattn.formats.checked import model_of
from exactattn.models import AnyModel, Head, Model, Transformer
from exactattn.models.kinks import reduced
from exactattn.numbers.arithmetics import each
from exactattn.numbers.matrices import fractions
from exactattn.numbers.scalars import to_fraction

_WIDEST = 12  # a wider model does not fit on a page, and is left in the certificate
_PLACES = 6  # of an entry that is only enclosed


def _decimal(x: Fraction | float) -> str:
    return f"{Decimal(f'{round(Fraction(x) * 10**_PLACES)}e-{_PLACES}'):f}"


def _denominator(bound: int) -> str:
    exponent = bound.bit_length() - 1
    return f"2^{{{exponent}}}" if bound == 2**exponent and exponent > 16 else latex.number(bound)


class _Statement(NamedTuple):
    claim: str
    assumptions: Sequence[str]
    lines: Sequence[str]


def _fits(count: int) -> str:
    return (
        f"its output on each of the ${count}$ queries in the certificate lies in the interval recorded there"
    )


def _with_scale(model: AnyModel, name: str) -> str:
    scale = latex.scale(model.heads[0].scale)
    return "" if scale == "1" else f", with ${name} = {scale}$"


def _multiplied_out(model: Model) -> Model:
    """The radius bounds the entries of W and v, not those of their factors."""
    heads = [
        Head(fractions(head.score.W.exact()), fractions(head.value.exact()), u=head.u, scale=head.scale)
        for head in model.heads
    ]
    return Model(heads, model.c)


def _conclusion(entries: str, radius: Fraction, most: int | None, is_admissible: bool, shown: bool) -> str:
    """`entries` is the start of a sentence, such as "Then each entry of W"."""
    near = f"{entries} is within ${statements.upper_bound(radius)}$ of"
    if most is not None:
        return (
            f"{near} its value {'below' if shown else 'in the certificate'}. These values give the recorded "
            f"answers. If all entries are fractions with denominators at most ${_denominator(most)}$, they "
            "equal these values."
        )
    widened = statements.upper_bound(radius + Fraction(1, 2 * 10**_PLACES))
    rounded = f", and within ${widened}$ of the rounded value below" if shown else ""
    fit = "give the recorded answers" if is_admissible else "are not shown to give the recorded answers"
    return f"{near} its value in the certificate{rounded}. The certificate's values {fit}."


def _with_values(
    claim: str, assumptions: Sequence[str], model: Model, *, bias: bool, is_exact: bool
) -> _Statement:
    if model.dim > _WIDEST:
        return _Statement(claim, assumptions, [])
    model, spell = (model, latex.number) if is_exact else (_multiplied_out(model), _decimal)
    text = " ".join([claim, *statements.conventions([model], bias)])
    return _Statement(text, assumptions, statements.lines(statements.parameters(model, spell=spell)))


def _entries(bias: bool) -> str:
    return "each entry of $W_h$, $u_h$, $v_h$ and $c$" if bias else "each entry of $W_h$ and $v_h$"


def _of_heads(claim: Enclosed, most: int | None, model: Model) -> _Statement:
    assumed = claim.assumptions
    rival = "one head" if assumed.max_heads == 1 else f"at most ${assumed.max_heads}$ heads"
    rank = "" if assumed.max_rank is None else f", with $W_h$ of rank at most ${assumed.max_rank}$"
    zeros = [
        f"{parts} are zero in the {lines} ${', '.join(str(k + 1) for k in places)}$"
        for parts, lines, places in (
            ("$W_h$ and any $u_h$", "rows", assumed.zero_rows),
            (r"$W_h$ and $v_h^\top$", "columns", assumed.zero_columns),
        )
        if places
    ]
    assumptions = [
        statements.attention([model], biased=assumed.bias),
        f"$f$ has {rival} and real parameters{rank}{_with_scale(model, 's_h')}",
        *zeros,
        _fits(len(claim.transcript)),
    ]
    order = "" if assumed.max_heads == 1 else ", once the heads are put in order,"
    entries = f"Then{order} {_entries(assumed.bias)}"
    conclusion = _conclusion(entries, claim.radius, most, claim.is_admissible, model.dim <= _WIDEST)
    return _with_values(conclusion, assumptions, model, bias=assumed.bias, is_exact=most is not None)


def _of_labels(claim: LabelRecovery, model: Model) -> _Statement:
    evidence, most = claim.evidence, claim.max_denominator
    assumptions = [
        statements.attention([model], biased=evidence.bias),
        f"$f$ has one head and real parameters{_with_scale(model, 's_h')}",
        f"on each of the ${len(evidence.transcript)}$ queries in the certificate, $f(X) > 0$ just if the "
        "label recorded there is $1$",
    ]
    pivot = f"(v_1)_{{{evidence.pivot + 1}}}"
    entries = f"Then ${pivot} \\neq 0$. Once $f$ is divided by $|{pivot}|$, {_entries(evidence.bias)}"
    conclusion = _conclusion(entries, evidence.bounds.radius, most, claim.is_admissible, model.dim <= _WIDEST)
    return _with_values(conclusion, assumptions, model, bias=evidence.bias, is_exact=most is not None)


def _of_a_transformer(claim: TransformerRecovery, model: Transformer) -> _Statement:
    most, shown, network = claim.max_denominator, max(model.dim, claim.kinks) <= _WIDEST, reduced(model)
    scale = _with_scale(model, "s")
    assumptions = [
        r"\[ f(X) = \tfrac12 v^\top z + \tfrac12 \sum_{k=1}^M \epsilon_k |B_k^\top z|, \qquad "
        rf"z = \sum_{{i=1}}^N \operatorname{{softmax}}_i({'s ' * bool(scale)}x_i^\top W x_N)\, x_i, \] "
        rf"where the rows of $X$ are tokens $x_1, \dots, x_N$ of width ${model.dim}$, each $\epsilon_k$ is "
        r"$\pm 1$, and $W$, $v$ and the columns $B_k$ of $B$ are real" + scale,
        rf"$M \le {claim.kinks}$, as for any one-layer Transformer with at most that many ReLU units",
        _fits(len(claim.evidence.transcript)),
    ]
    entries = (
        f"Then $M = {claim.kinks}$. Once the $B_k$ are put in order and some are negated, each entry of "
        r"$W$, $v$, $B$ and $\epsilon$"
    )
    conclusion = _conclusion(entries, claim.evidence.bounds.radius, most, claim.is_admissible, shown)
    arrays = {"W": model.W, "v": network.v, "B": network.B.T, r"\epsilon": network.signs}
    spell = _decimal if most is None else latex.number
    groups = [
        statements.definitions(name, each(to_fraction, x), spell)
        for name, x in arrays.items()
        if x.size and shown
    ]
    return _Statement(conclusion, assumptions, statements.lines(groups))


def _of_a_pair(claim: Claim, left: AnyModel, right: AnyModel) -> _Statement:
    """In the checker's own words."""
    text = latex.text(" ".join(wording.statements(claim)))
    if (
        not (isinstance(left, Model) and isinstance(right, Model))
        or left.formula.features
        or right.formula.features
    ):
        return _Statement(
            f"Take the certificate's models left and right, as its format defines them. {text}", [], []
        )
    biased = left.biased or right.biased
    assumptions = [statements.attention([left, right], biased)]
    if left.dim > _WIDEST:
        return _Statement(f"Take the certificate's models left and right. {text}", assumptions, [])
    groups = [*statements.parameters(left), *statements.parameters(right, "'")]
    sides = "Take the two models below, of which the second is primed."
    text = " ".join([sides, text, *statements.conventions([left, right], biased)])
    return _Statement(text, assumptions, statements.lines(groups))


def _statement(claim: Claim) -> _Statement:
    match claim, [*map(model_of, models_of(claim).values())]:
        case Exact(enclosure, most), [Model() as model]:
            return _of_heads(enclosure, most, model)
        case Enclosed() as enclosure, [Model() as model]:
            return _of_heads(enclosure, None, model)
        case LabelRecovery() as labelled, [Model() as model]:
            return _of_labels(labelled, model)
        case TransformerRecovery() as recovery, [Transformer() as transformer]:
            return _of_a_transformer(recovery, transformer)
        case _, pair:
            return _of_a_pair(claim, *pair)


def claim_latex(claim: Claim, certificate: bytes) -> str:
    """For any claim but one about a family."""
    return latex.proposition(*_statement(claim), latex.proved_by(certificate))


def recovery_latex(certificate: Certificate, sentences: Sequence[str]) -> str:
    """`sentences` are the result's statements; those that are not the checker's follow as remarks."""
    claim = checker.establish(bytes(certificate))
    proved = " ".join(wording.statements(claim))
    remarks = (latex.text(sentence) for sentence in sentences if proved not in sentence)
    return "\n".join([claim_latex(claim, bytes(certificate)), *remarks])
