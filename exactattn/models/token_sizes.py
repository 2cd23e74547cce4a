"""How large tokens must be for attention to tell something: neither even nor saturated.

Exact queries are sized by `moderate_exponent`, which works at any magnitude, and floats by `telling_size`.
"""

from collections.abc import Sequence
from functools import cache

from exactattn.models.attention import Formula
from exactattn.models.evaluate import Evaluable
from exactattn.models.masks import Layout
from exactattn.models.score import Score
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Floats
from exactattn.numbers.tokens import Query

TELLING = 2  # the spread of the scores in a trained layer, on its real inputs
# A smaller change of the spread, relative to what is wanted, is not worth a more extreme size.
_SETTLED = 2e-2
_FARTHEST = 400  # exponent of a size, at which a norm's sum of squares still fits float64


def moderate_exponent(heads: Sequence[Evaluable], query: Query) -> int:
    """A k such that the heads' largest score on 2ᵏ·query is near 1; 0 if every score is zero."""
    exponents = (score.moderate_exponent(query) for head in heads for score, _ in head.formula.heads)
    return min((k for k in exponents if k is not None), default=0)


def spread(formula: Formula, score: Score, X: Floats, arithmetic: Arithmetic) -> float:
    """The standard deviation of a head's scores on B×N×d tokens, before any cap, offset bias or mask."""
    bare, length = Score(score.form, score.scale), X.shape[1]
    keys, queries = formula.as_keys(arithmetic, X), formula.as_queries(arithmetic, X)
    return float(bare.of(arithmetic, keys, queries, Layout.of(length, range(length))).std(axis=-1).mean())


def telling_size(
    formula: Formula, score: Score, pilot: Floats, wanted: float = TELLING, reach: float = _FARTHEST
) -> float:
    """The factor on the pilot's tokens that gives the head's scores this spread, or comes nearest to that.

    `reach` bounds its exponent. Where size loses its effect, as behind a norm, it stays as near 1 as it can.
    """
    arithmetic, reach = Arithmetic(), min(reach, _FARTHEST)

    @cache
    def share(exponent: float) -> float:
        return spread(formula, score, 2**exponent * pilot, arithmetic) / wanted

    def falls_short(exponent: float) -> bool:
        return (share(exponent) < 1) == (share(0) < 1)

    # Steps that double lead away from size 1, until the spread is passed.
    steps = [0.0, 1.0 if share(0) < 1 else -1.0]
    while falls_short(far := steps[-1]):
        if abs(far) == reach:
            return float(2 ** next(step for step in steps if not abs(share(step) - share(far)) > _SETTLED))
        steps.append(max(-reach, min(2 * far, reach)))
    near = steps[-2]
    while abs(far - near) > 1 / 4:
        middle = (near + far) / 2
        near, far = (middle, far) if falls_short(middle) else (near, middle)
    return float(2 ** ((near + far) / 2))
