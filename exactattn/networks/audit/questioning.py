"""Asking a box through the oracle, and keeping what it said."""

from functools import wraps
from typing import Any

from exactattn.errors import InputError, counted
from exactattn.keywords import keyword
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import Stage
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.matrices import Array, Floats
from exactattn.oracle.asking import Oracle
from exactattn.progress import Progress
from exactattn.targets.boxes import Box
from exactattn.targets.functions import Outputs, float_source


def _stated_format(box: Box, answers: str | None) -> Format | None:
    if answers is not None and (not isinstance(answers, str) or answers not in FORMATS):
        raise InputError(f"{keyword('answers', answers)}: an audit takes one of {', '.join(FORMATS)}")
    if answers and box.format and FORMATS[answers].precision > FORMATS[box.format].precision:
        raise InputError(f"{keyword('answers', answers)}: the box holds only {box.format}; leave it out")
    return FORMATS[name] if (name := answers or box.format) else None


class Questioner:
    """Asks a box that should have the layer's width and outputs."""

    def __init__(
        self,
        box: Box,
        layer: Layer,
        answers: str | None,
        max_queries: int | None,
        progress: Progress | None,
    ) -> None:
        if box.dim not in (None, layer.dim):
            raise InputError(
                f"the box takes tokens of width {box.dim}, and the reference of width {layer.dim}"
            )
        self._stated, self._returned = _stated_format(box, answers), FORMATS["float64"]
        self._width, self._outputs = layer.outputs, Outputs(None, scalar=False, every_token=True)

        @wraps(box.function, assigned=())
        def call(X: Array) -> Any:
            value = box.function(X)
            self._returned = FORMATS.get(
                str(getattr(value, "dtype", "")).removeprefix("torch."), self._returned
            )
            one_a_token = self._width == 1 and getattr(value, "shape", None) == X.shape[:-1]
            return value[..., None] if one_a_token else value

        call.__name__ = getattr(box.function, "__name__", type(box.function).__name__)
        source = float_source(
            call, self.format, batched=box.batched, labels=False, outputs=self._outputs, finite=False
        )
        asked = (lambda queries: progress("asking", queries, None)) if progress else None
        self.oracle = Oracle(source, layer.dim, max_queries=max_queries, progress=asked)
        self.batched = box.batched

    @property
    def format(self) -> Format:
        """In which the box computes. Where nothing states it, that is the type of what it has returned."""
        return self._stated or self._returned

    def ask(self, X: Floats, stage: Stage) -> Trial:
        answers = self.oracle.ask_vectors(X)
        if self._outputs.count != self._width:
            raise InputError(
                f"the box gives {counted(self._outputs.count or 0, 'output')} and the reference "
                f"{self._width:,}; it must return as many, for the last token or for every token"
            )
        return Trial(X, answers.reshape(len(X), -1, self._width), stage)
