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
from exactattn.formats.model_data import located
from exactattn.models import Model
from exactattn.models.norms import Norm
from exactattn.models.origins import ModuleTest
from exactattn.models.parameters import with_norm, with_source
from exactattn.networks.checkpoints.plans import Plan
from exactattn.networks.checkpoints.reader import Checkpoint
from exactattn.networks.engine.allowance import WidenedGauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import Stage
from exactattn.networks.live.calls import pads_memory, part, run_alone, run_stack, uses_for
from exactattn.networks.live.refusing import failure, refusal, require_agreement
from exactattn.networks.live.watching import Watch, token_size, widened
from exactattn.networks.modes import evaluating
from exactattn.networks.modules import is_network
from exactattn.numbers.arithmetics import Arithmetic

_ALLOWED = 5e-4  # of the largest output; even in float64, transformers takes softmax and norms in float32


def _trials(watch: Watch, padded_memory: bool) -> Iterator[Trial]:
    """Each sequence alone, with what the module answered at the places that were watched."""
    X, memory = watch.use.tokens(watch.dim, watch.size)
    for row, sequence, places in watch.use.watched():
        if any((row, place) not in watch.outputs for place in places):
            raise InputError(f"never runs the attention of {watch.plan.label}; look for a replaced forward")
        found, stage = np.array([watch.outputs[row, x] for x in places]), Stage(len(sequence), watch.size, 1)
        if watch.plan.block.mask == "cross":
            keys = memory[row, sequence] if padded_memory and watch.use.is_padded else memory[row]
            yield Trial(np.array([np.vstack([keys, X[row, x]]) for x in places]), found[:, None], stage)
        else:
            yield Trial(X[row, sequence][None], found[None], stage, np.searchsorted(sequence, places))


def _try_attention(watch: Watch, layer: Layer, padded_memory: bool) -> None:
    if watch.fault:
        raise watch.fault
    for trial in _trials(watch, padded_memory):
        where = f"length {watch.use.length}{watch.use.words}"
        if trial.answers.shape[2:] != (layer.outputs,):
            raise refusal(watch.module, f"on an input of {where} its output has another shape")
        require_agreement(watch.module, WidenedGauge(layer, _ALLOWED), trial, where)


def _try_norm(module: Any, norm: Norm) -> None:
    """Some tokens are small enough for ε to matter."""
    sizes = np.array([[1], [1], [math.sqrt(norm.eps)], [math.sqrt(norm.eps)]])
    X = sizes * np.random.default_rng(0).normal(loc=0.5, size=(len(sizes), len(norm.gain)))
    with widened(module):
        try:
            found = module(sys.modules["torch"].tensor(X[None]))[0].numpy()
        except Exception as error:  # hooks are the user's code, and may raise anything
            raise refusal(module, failure(error)) from None
    expected = norm.of(Arithmetic(), X)
    if found.shape != X.shape or not np.allclose(
        found, expected, rtol=0, atol=_ALLOWED * abs(expected).max()
    ):
        raise refusal(module, f"on an input of length {len(X)} its output is not that norm's")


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

    def trial(self, plan: Plan, model: Model) -> ModuleTest:
        """Raises InputError unless the layer computes this model."""
        watches = [watch for watch in self._watches if watch.plan is plan]
        layer = Layer.of(with_norm(model, None))
        for watch in watches:
            _try_attention(watch, layer, pads_memory(self.module.config))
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
        return ModuleTest(max(use.length for use in uses), 2 * _ALLOWED, batch_first=True, ways=ways)


class LiveCheckpoint(Checkpoint):
    """A transformers model, or one of its attention modules. Each layer that is read is then tested."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._bench = Bench(module, self.plans, not is_network(module), self.config.family.packs)

    def layer(self, index: int | None, with_norm: bool = False) -> Model:
        model, plan = super().layer(index, with_norm), self.plans[self.number(index)]
        with located(f"{self.name}: "):
            return with_source(model, trial=self._bench.trial(plan, model), context=model.context)
