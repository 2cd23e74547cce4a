"""Which letters of an author's sentence are mathematics, so that they can be set as in formulas."""

import re
from collections.abc import Iterator

RAISED, LOWERED_LETTERS = "ᵀ⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "ₕᵢⱼₖₙₚᵥ"
_RAISED_OR_LOWERED = f"{RAISED}₀-₉{LOWERED_LETTERS}′"
_WORD = re.compile(rf"`[^`]*`|(?:[A-Za-zα-ωℓ][{_RAISED_OR_LOWERED}]*(?:_\w)?)+(?:['’][a-z]+)?")
_SHORT_WORD = re.compile("a[mnst]|b[ey]|do|go|he|i[fnst]|m[ey]|no|o[fnr]|so|t[ho]|u[ps]|we", re.IGNORECASE)
# The article is never followed by these, nor by a sign.
_AFTER_THE_VECTOR = re.compile(
    r"$|[^\s]|\s+[=+−×≠<≤>≥]|\s+(?:alone|and|appears|are|at|by|costs|crosses|drops|for|from|has|in|is|keeps|of|or|that|"
    r"then|through|to|turns|whose|with)\b(?!-)"
)
_BEFORE_THE_VECTOR = re.compile(r"(?:\b(?:an|the|long|enough)\s+|[·+−=(\[]\s*)$", re.IGNORECASE)


def _is_mathematics(word: str, before: str, after: str) -> bool:
    if word[0] == "`" or re.search("['’][a-z]", word) or (re.match(r"\d", after) and word.isascii()):
        return False
    if word in ("a", "A"):
        return bool(_AFTER_THE_VECTOR.match(after) or _BEFORE_THE_VECTOR.search(before))
    if not word.isascii() or "_" in word:
        return not re.match("[a-z]{3}", word)  # as in log₂
    return len(word) <= 2 and not _SHORT_WORD.fullmatch(word)


def runs(text: str) -> Iterator[tuple[str, bool]]:
    """The text in order, cut into runs, each with whether it is a product of variables."""
    end = 0
    for found in _WORD.finditer(text):
        if _is_mathematics(found[0], text[: found.start()], text[found.end() :]):
            yield from ((text[end : found.start()], False), (found[0], True))
            end = found.end()
    yield text[end:], False
