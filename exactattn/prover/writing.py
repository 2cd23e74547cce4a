"""How an answer is written, whatever it is worth: with which names, how long, and in which pattern."""

from collections.abc import Collection, Iterator

from exactattn.prover.terms import Function, Term, is_symbol

Vocabulary = Collection[Term | Function]

_EITHER_WAY = ("+", "dot", "=", "≠", "and", "or", "⇔", "max", "min")
_BITS_OF_A_WORD = 64  # a longer number counts as several
_MIRRORED = {"<": ">", ">": "<", "≤": "≥", "≥": "≤"}


def written_args(x: Term) -> tuple[Term, ...]:
    """The arguments on the page: f(x) does not show its W and v."""
    return x.args[: len(x.data.parameters)] if x.op == "call" else x.args


def written_parts(x: Term) -> Iterator[Term]:
    yield x
    for arg in written_args(x):
        yield from written_parts(arg)


def strangers(x: Term, vocabulary: Vocabulary) -> Iterator[Term]:
    """The symbols and calls in x that the vocabulary does not offer."""
    if x in vocabulary:
        return
    if is_symbol(x) or (x.op == "call" and x.data not in vocabulary):
        yield x
    else:
        for arg in written_args(x):
            yield from strangers(arg, vocabulary)


def length(x: Term) -> int:
    """The number of names, numbers and operations. A power counts as the product that it abbreviates."""
    if x.op == "number":
        return 1 + int(max(abs(x.data.numerator), x.data.denominator).bit_length()) // _BITS_OF_A_WORD
    inner = sum(map(length, written_args(x)))
    return int(x.data) * (inner + 1) - 1 if x.op == "power" else inner + 1


def _spellings(x: Term) -> Iterator[Term]:
    yield x
    commutes = x.op in _EITHER_WAY or (x.op == "*" and not all(arg.shape for arg in x.args))
    if commutes or x.op in _MIRRORED:
        yield Term(_MIRRORED.get(x.op, x.op), x.args[::-1], x.shape)


def readings(pattern: Term, gap: Term, x: Term) -> Iterator[set[Term]]:
    """What fills the gaps, for each way to read x as the pattern. Operands that commute may be swapped."""
    if pattern == gap:
        yield {x}
        return
    for spelling in _spellings(x):
        if (spelling.op, spelling.shape, spelling.data) == (pattern.op, pattern.shape, pattern.data):
            yield from _joint_readings(pattern.args, gap, spelling.args)


def _joint_readings(patterns: tuple[Term, ...], gap: Term, xs: tuple[Term, ...]) -> Iterator[set[Term]]:
    if not patterns and not xs:
        yield set()
    elif len(patterns) == len(xs):
        for first in dict.fromkeys(map(frozenset, readings(patterns[0], gap, xs[0]))):
            yield from (others | first for others in _joint_readings(patterns[1:], gap, xs[1:]))
