"""How the labs on many heads judge a twin, and an input that tells two models apart."""

from fractions import Fraction
from typing import Any, cast

from exactattn.course.results import Feedback
from exactattn.equivalence.comparing import compare
from exactattn.formats.model_data import model_from_data, model_to_data
from exactattn.formats.sources import load
from exactattn.models.inputs import exact_input
from exactattn.numbers.matrices import to_array

THREE_HEADS = {"heads": [{"W": [[2]], "v": [5]}, {"W": [[-1]], "v": [4]}, {"W": [[2]], "v": [-2]}]}
# Heads with W and −W add up, on two tokens, to something that is free of W.
LEFT = {"heads": [{"W": [[1]], "v": [1]}, {"W": [[-1]], "v": [1]}]}
RIGHT = {"heads": [{"W": [[2]], "v": [1]}, {"W": [[-2]], "v": [1]}]}
_BITS = 256


def record_twin(twin: Any, seed: int) -> Any:
    return None if twin is None or twin is ... else model_to_data(load(twin))


def judge_twin(data: Any, seed: int) -> Feedback:
    if data is None:
        return Feedback("unanswered", "write a model in the form of `three_heads`")
    twin = model_from_data(data)
    if (verdict := compare(load(THREE_HEADS), load(twin)).verdict) != "equal":
        hint = "Only heads with the same W can be merged. What becomes of their v?"
        return Feedback("false", f"equiv(three_heads, twin) says {verdict!r}", hint)
    if len(twin.heads) != 2:
        return Feedback("not asked", f"it is the same function, but with {len(twin.heads)} heads and not 2")
    return Feedback("correct", "the two models agree on every input")


def record_tokens(tokens: Any, seed: int) -> Any:
    if tokens is None or tokens is ...:
        return None
    exact_input(tokens, 1)  # refuses any other shape
    return [[str(entry) for entry in row] for row in to_array(tokens, "tokens", (2,)).tolist()]


def _enclosure(model: Any, tokens: Any) -> tuple[Fraction, Fraction]:
    return cast(tuple[Fraction, Fraction], model_from_data(model).enclose(tokens, _BITS))


def judge_tokens(tokens: Any, seed: int) -> Feedback:
    if tokens is None:
        return Feedback("unanswered", "write a list of tokens, each a list of one number")
    left, right = (_enclosure(side, tokens) for side in (LEFT, RIGHT))
    if left[1] < right[0] or right[1] < left[0]:
        return Feedback("correct", f"left answers {float(left[0]):.6g}, and right {float(right[0]):.6g}")
    hint = (
        "These two agree on every input of one or two tokens."
        if len(tokens) < 3
        else "A last token of 0 hides W, and so do tokens that lie symmetrically about their mean."
    )
    return Feedback("false", f"both models answer {float(left[0]):.6g}, to {_BITS} bits", hint)
