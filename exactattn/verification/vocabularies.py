"""Tying a certificate to the vocabulary that a user names."""

from collections.abc import Sequence
from typing import Any

from exactattn.checker import Rejected, claims
from exactattn.checker.certificates import Plane, Query
from exactattn.errors import InputError, Undecided
from exactattn.formats.checked import query_of
from exactattn.formats.vocabularies import Vocabulary, read_vocabulary
from exactattn.keywords import keyword
from exactattn.learners.given.pools import gap_to, row_off
from exactattn.numbers import tokens
from exactattn.numbers.scalars import to_fmpq

_NEAR = 1e-3


def by_row_numbers(queries: Sequence[tokens.Query], vocabulary: Vocabulary) -> list[tokens.Query]:
    """Raises Rejected if a token is no row."""
    distinct = {repr(sorted(x.items())): x for query in queries for x in query}
    rows = dict(zip(distinct, vocabulary.rows_of(list(distinct.values())), strict=True))
    numbers = [[rows[repr(sorted(x.items()))] for x in query] for query in queries]
    if stranger := next((k + 1 for k, each in enumerate(numbers) if None in each), None):
        raise Rejected(
            f"transcript[{stranger - 1}]: has a token that is not exactly a row of the vocabulary (the "
            "decimal 0.1 and the float 0.1 differ)"
        )
    return [[tokens.row_token(row or 0) for row in each] for each in numbers]


def _parts(claim: claims.Claim | None) -> tuple[Sequence[Query], Plane | None]:
    match claim:
        case None:
            return (), None
        case claims.Enclosed():
            return claim.transcript, None
        case claims.Exact():
            return claim.enclosure.transcript, None
        case claims.Ambiguity(scope=Plane() as plane):
            return _parts(claim.recovery)[0], plane
        case claims.Ambiguity(scope=tuple() as transcript):
            return (*transcript, *_parts(claim.recovery)[0]), None
    raise InputError(
        f"{keyword('vocabulary')} applies to a certificate about heads and their answers; leave it out"
    )


def confirm_vocabulary(claim: claims.Claim, source: Any) -> str:
    (transcript, plane), vocabulary = _parts(claim), read_vocabulary(source)
    if (dim := next(iter(claims.models_of(claim).values())).dim) != vocabulary.dim:
        raise Rejected(f"the vocabulary has width {vocabulary.dim}, and the certificate {dim}")
    vocabulary.digest()
    by_row_numbers([query_of(y.input) for y in transcript], vocabulary)
    sentences = ["Every token of the answers is a row of the vocabulary."] * bool(transcript)
    if plane is not None:
        normal, level = [*map(to_fmpq, plane.normal)], to_fmpq(plane.level)
        if row_off(vocabulary, normal, level) is None:
            sentences.append("Every row lies in the plane.")
        elif (gap := gap_to(vocabulary, normal, level)) < _NEAR:
            raise Undecided(
                "the checker accepts the certificate, but the rows lie only near its plane, to a relative "
                f"{gap:.0e}, and nothing is proved of tokens outside it"
            )
        else:
            raise Rejected("the rows of the vocabulary do not lie in the certificate's plane")
    return " ".join(sentences)
