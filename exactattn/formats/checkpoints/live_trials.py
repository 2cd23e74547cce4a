"""Running a transformers model, to test that each layer computes what its weights and config say."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.formats.checkpoints.calls import pads_memory, part, run_alone, run_stack, uses_for
from exactattn.formats.checkpoints.plans import Plan
from exactattn.formats.checkpoints.trials import evaluating, failure, refusal
from exactattn.formats.checkpoints.watching import Watch, in_float64, token_size
from exactattn.models import Model
from exactattn.models.norms import Norm
from exactattn.models.origins import Trial
from exactattn.models.parameters import with_norm
from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import scientific

_ALLOWED = 5e-4  # of the largest output; even in float64, transformers takes softmax and norms in float32


def _require_agreement(module: Any, found: Floats, expected: Floats, where: str) -> None:
    miss = np.linalg.norm(found - expected, axis=-1).max() if found.shape == expected.shape else math.inf
    largest = np.linalg.norm(expected, axis=-1).max()
    if not miss <= _ALLOWED * largest:
        share = (
            f"off by a relative {scientific(miss / (largest or 1))}" if math.isfinite(miss) else "not finite"
        )
        raise refusal(module, f"on an input of {where} its output is {share}")


def _expected(watch: Watch, model: Model, padded_memory: bool) -> Iterator[Floats]:
    """The model's outputs on each sequence alone."""
    X, memory = watch.use.tokens(watch.dim, watch.size)
    for row, sequence, place in watch.use.watched():
        if watch.plan.block.mask == "cross":
            keys = memory[row, sequence] if padded_memory and watch.use.is_padded else memory[row]
            yield model(np.vstack([keys, X[row, place]]))
        else:
            yield model(X[row, sequence], at=sequence.index(place))


def _try_attention(watch: Watch, model: Model, padded_memory: bool) -> None:
    places = [(row, place) for row, _, place in watch.use.watched()]
    if watch.fault:
        raise watch.fault
    if len(watch.outputs) < len(places):
        raise InputError(f"never runs the attention of {watch.plan.label}; look for a replaced forward")
    found = np.array([watch.outputs[place] for place in places])
    expected = np.reshape(list(_expected(watch, model, padded_memory)), (len(places), -1))
    _require_agreement(watch.module, found, expected, f"length {watch.use.length}{watch.use.words}")


def _try_norm(module: Any, norm: Norm) -> None:
    """Some tokens are small enough for ε to matter."""
    sizes = np.array([[1], [1], [math.sqrt(norm.eps)], [math.sqrt(norm.eps)]])
    X = sizes * np.random.default_rng(0).normal(loc=0.5, size=(len(sizes), len(norm.gain)))
    with in_float64(module):
        try:
            found = module(sys.modules["torch"].tensor(X[None]))[0].numpy()
        except Exception as error:  # hooks are the user's code, and may raise anything
            raise refusal(module, failure(error)) from None
    _require_agreement(module, found, norm.of_floats(X), f"length {len(X)}")


@dataclass(frozen=True)
class Bench:
    """A network with these layers, or one attention module `alone`."""

    module: Any
    plans: Sequence[Plan]
    alone: bool
    packs: bool

    def _attention(self, plan: Plan) -> Any:
        return self.module if self.alone else part(self.module, plan.in_layer(plan.block.module))

    def _norm(self, plan: Plan) -> Any:
        return (
            part(self.module, plan.in_layer(plan.block.norm)) if plan.block.norm and not self.alone else None
        )

    def _run(self, watches: Sequence[Watch]) -> None:
        """One use of one stack of layers."""
        run, plans, use = run_alone if self.alone else run_stack, [x.plan for x in watches], watches[0].use
        try:
            with ExitStack() as hooks:
                for watch in watches:
                    watch.attach(hooks, self._norm(watch.plan))
                cache = None
                for step in use.steps:
                    for watch in watches:
                        watch.step = step
                    cache = run(self.module, plans, use, step, cache)
        except InputError:
            raise
        except Exception as error:  # hooks are the user's code, and may raise anything
            finding = failure(error, use.words)
            if culprit := next((watch for watch in watches if watch.is_running), None):
                raise refusal(culprit.module, finding) from None
            raise InputError(f"{finding}; save it with save_pretrained, and give the folder") from None

    @cached_property
    def _watches(self) -> list[Watch]:
        """Of every layer in every use."""
        config, found = self.module.config, []
        with evaluating(self.module):
            for side in dict.fromkeys(plan.block.side for plan in self.plans):
                modules = {plan: self._attention(plan) for plan in self.plans if plan.block.side == side}
                sizes = {plan: token_size(module, plan) for plan, module in modules.items()}
                for use in uses_for(config, list(modules), self.packs):
                    watches = [
                        Watch(x, plan, use, sizes[plan], config.hidden_size) for plan, x in modules.items()
                    ]
                    self._run(watches)
                    found += watches
        return found

    def trial(self, plan: Plan, model: Model) -> Trial:
        """Raises InputError unless the layer computes this model."""
        watches = [watch for watch in self._watches if watch.plan is plan]
        for watch in watches:
            _try_attention(watch, with_norm(model, None), pads_memory(self.module.config))
        if model.norm:
            if not all(watch.reads_norm for watch in watches):
                raise InputError(
                    f"{plan.label} does not read the output of its norm; look for a replaced forward"
                )
            _try_norm(self._norm(plan), model.norm)
        uses = [watch.use for watch in watches]
        tried = {
            "whole": True,
            "padded": any(use.is_padded for use in uses),
            "packed": any(use.is_packed for use in uses),
            "from a cache": any(use.splits for use in uses),
        }
        ways = tuple(way for way, was_tried in tried.items() if was_tried)
        return Trial(max(use.length for use in uses), 2 * _ALLOWED, batch_first=True, ways=ways)
