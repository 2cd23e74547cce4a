"""What backs a claim about two models: its certificate, and the input that separates them."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from exactattn import checker
from exactattn.display.blocks import Block
from exactattn.display.parameters import entry_text, grid
from exactattn.equivalence.deciding.decision import plain_pair
from exactattn.equivalence.separating.separation import Separation
from exactattn.errors import Undecided, listed
from exactattn.formats.certificates import Certificate, certificate_bytes
from exactattn.formats.model_data import model_to_data
from exactattn.models import AnyModel
from exactattn.numbers.matrices import fractions
from exactattn.numbers.scalars import log2, number_text, scientific, to_fraction
from exactattn.numbers.tokens import Token, runs_of, token_rows

_DIGITS = 10
_ROWS = 4  # tokens; a longer input is shown by its runs
_NAMED = 4  # entries; an input that cancels what two models share has up to this many that matter
_DIGITS_PER_BIT = Fraction(3, 10)  # log₁₀ 2, near enough


def certify_pair(
    kind: str, claim: dict[str, Any], left: AnyModel, right: AnyModel, separation: Separation | None
) -> tuple[Certificate, list[str]]:
    """The certificate, and what the checker says that it establishes."""
    plain = plain_pair(left, right)
    parts = {"left": model_to_data(left, listed=True), "right": model_to_data(right, listed=True)}
    if plain:  # version 1 has no masks, and needs none: every token's output is the last of some input
        for head in (head for side in parts.values() for head in side.get("heads", [])):
            head.pop("mask", None)
    if separation:
        parts["separation"] = separation.data()
    data = certificate_bytes(kind, 1 if plain else 2, claim=claim, **parts)
    try:
        return Certificate(data), checker.verify(data)
    except checker.Rejected as error:
        raise Undecided(f"the checker did not confirm the result: {error}") from None


def _largest_entries(tokens: Mapping[int, Token], columns_shown: int) -> str:
    """The largest entries that an abridged X leaves out, since one of them may be all that matters."""
    hidden = [
        (row, column, to_fraction(entry))
        for row, token in tokens.items()
        for column, entry in token.items()
        if column >= columns_shown and entry
    ]
    if not hidden:
        return "The entries left out are all 0."
    hidden.sort(key=lambda place: -abs(place[2]))
    named = ", ".join(f"X[{row}, {column}] = {entry_text(x)}" for row, column, x in hidden[:_NAMED])
    if len(hidden) <= _NAMED:
        return f"The entries left out are 0, except {named}."
    return f"The largest entries left out are {named}."


def _tokens_shown(separation: Separation) -> tuple[dict[int, Token], str]:
    """The tokens by their places, and words that introduce them. A long input shows each run once."""
    if len(separation.query) <= _ROWS:
        return dict(enumerate(separation.query)), "one token a row"
    tokens, spans, place = {}, [], 0
    for x, count in runs_of(separation.query):
        tokens[place] = x
        spans.append(f"{place:,}" if count == 1 else f"each of {place:,} to {place + count - 1:,}")
        place += count
    return tokens, f"with rows for the tokens {listed(spans)}"


def separation_blocks(separation: Separation, lead: str) -> list[Block]:
    output = f" {separation.output}" if separation.output else ""
    shared_bits = max(0, -log2(separation.relative_gap))
    digits = _DIGITS + math.ceil(shared_bits * _DIGITS_PER_BIT)  # enough to show the two outputs apart
    left, right = (scientific(to_fraction(y.mid), digits) for y in (separation.left, separation.right))
    gap = scientific(to_fraction(separation.gap), _DIGITS)
    radius = scientific(to_fraction(max(separation.left.rad, separation.right.rad)), up=True)
    tokens, layout = _tokens_shown(separation)
    shown = grid("X", fractions(token_rows(list(tokens.values()), separation.dim)))
    place = "" if separation.at == -1 else f" at token {separation.at:,}, counting from 0,"
    accuracy = "both are exact" if radius == "0" else f"both are enclosed to ±{radius}"
    sides = f"{left} on the left and {right} on the right"
    outputs = f"Output{output}{place} is {sides}, a gap of {gap}; {accuracy}."
    if any(cell.startswith(("≈", "…")) for row in shown.rows for cell in row):
        outputs += " X is abridged here; the JSON output gives it exactly."
    if any("…" in row for row in shown.rows):
        outputs += f" {_largest_entries(tokens, len(shown.rows[0]) - 1)}"
    return [f"{lead}, {layout}:", shown, outputs]


def separation_json(separation: Separation | None) -> dict[str, Any]:
    if separation is None:
        return {"input": None}
    data = separation.data()
    runs = [(list(map(number_text, row)), count) for row, count in separation.runs]
    return {
        "input": [row for row, count in runs for _ in range(count)],
        "at": separation.at,
        "output": separation.output,
        "outputs": {"left": data["left"], "right": data["right"]},
    }
