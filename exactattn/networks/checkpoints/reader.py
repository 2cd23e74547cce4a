"""The attention layers of a checkpoint, as transformers would load them."""

import os
from typing import Any

import numpy as np

from exactattn.errors import InputError, quote
from exactattn.formats.model_data import located
from exactattn.keywords import keyword
from exactattn.models import Model
from exactattn.models.origins import Context, Stored
from exactattn.models.parameters import with_source
from exactattn.networks.checkpoints.config import read_config
from exactattn.networks.checkpoints.files import CheckpointFiles
from exactattn.networks.checkpoints.in_memory import LiveTensors, read_live
from exactattn.networks.checkpoints.layers import StoredNorm, Weights, attention_layer
from exactattn.networks.checkpoints.names import stored_names
from exactattn.networks.checkpoints.plans import Plan, parameters
from exactattn.networks.checkpoints.settings import positive_number
from exactattn.networks.checkpoints.tensors import Tensors
from exactattn.networks.modules import is_module
from exactattn.numbers.arguments import whole


def _unfused(fused: Stored, parts: int, runs: int) -> list[Stored]:
    """The parts of a weight or a bias whose rows hold each part in turn, `runs` times over."""
    rest = fused.values.shape[1:]
    by_part = fused.values.reshape(runs, parts, -1, *rest).swapaxes(0, 1)
    return [Stored(part.reshape(-1, *rest), fused.format) for part in by_part]


class Checkpoint:
    """Tensors go by their current names without a prefix; `names` leads to the stored ones.

    Layers are numbered self-attention first, in an encoder and then in a decoder, and then cross-attention.
    """

    def __init__(self, source: Any) -> None:
        """From a path or a hub name; or from a transformers model, or one of its attention modules."""
        self.tensors: Tensors | LiveTensors
        live, only = is_module(source), None
        self.name = f"the {type(source).__name__}" if live else os.fspath(source)
        with located(f"{self.name}: "):
            if live:
                self.config, self.tensors, only = read_live(source)
            else:
                files = CheckpointFiles(self.name)
                self.config = read_config(files.config)
                self.tensors = Tensors(files, files.weights(self.config.weights_file), self.config.dtype)
            self.names = stored_names(self.tensors.entries, self.config)
            self.plans = [only] if only else self._held_plans()
        self.layers = len(self.plans)

    def _held_plans(self) -> list[Plan]:
        """Some models are an encoder or a decoder alone, under the config of both."""
        sides = {"layer"} | {name.partition(".")[0] for name in self.names}
        plans = [plan for plan in self.config.plans if plan.block.side in sides]
        if len({plan.block.side for plan in plans}) > 1 and not self.config.others.get("is_encoder_decoder"):
            raise InputError(
                "has an encoder and a decoder, but without is_encoder_decoder the cache mixes up their keys; "
                "set it to true in the config"
            )
        return plans or list(self.config.plans)

    def number(self, index: int | None) -> int:
        """The layer that a user's choice means."""
        with located(f"{self.name}: "):
            if index is None and sum(plan.block.mask != "cross" for plan in self.plans) > 1:
                raise InputError(
                    f"has {self.layers} layers{self._order()}; choose one with {keyword('layer')}"
                )
            number = 0 if index is None else whole(index, keyword("layer"), 0)
            if number >= self.layers:
                raise InputError(f"{keyword('layer', index)} is out of range; use 0 to {self.layers - 1}")
        return number

    def _order(self) -> str:
        starts = [f"{n} is {plan.label}" for n, plan in enumerate(self.plans) if plan.index == 0]
        return f" ({'; '.join(starts)})" if len(starts) > 1 else ""

    def label(self, index: int | None) -> str:
        """Such as "layer 3" or "decoder 2, cross-attention"."""
        return self.plans[self.number(index)].label

    def norm_tensors(self, number: int) -> list[str]:
        """The gain and any shift of the norm in front of a layer; nothing if there is none."""
        plan = self.plans[number]
        names = parameters([plan.in_layer(plan.block.norm)]) if plan.block.norm else []
        return names if self.config.family.norm == "layer" else names[:1]

    def _tensor(self, name: str, shape: tuple[int | None, ...]) -> Stored:
        """A weight that transformers needs; it would fill a missing one with fresh values."""
        if name not in self.names:
            raise InputError(f"the tensor {name} is missing; check the model_type, or save the model again")
        if (found := self.tensors.entries[self.names[name]].shape) != shape:
            pruned = self.config.others.get("pruned_heads")
            mend = "transformers no longer loads pruned_heads" if pruned else "correct the config"
            raise InputError(
                f"{name} has shape {quote(found)}, which does not fit the config's {shape}; {mend}"
            )
        tensor = Stored(*self.tensors.loaded(self.names[name]))
        if not np.isfinite(tensor.values).all():
            raise InputError(f"{name} holds NaN or infinity; it may have overflowed in a cast")
        tensor.values.flags.writeable = False  # so the heads share it
        return tensor

    def _projection(self, plan: Plan, roles: str) -> tuple[list[Stored], list[Stored]]:
        """A weight, as [out, in], and a bias for each role."""
        family, width = self.config.family, self.config.width
        shape = (width, plan.rows("q")) if roles == "o" else (sum(map(plan.rows, roles)), width)
        weight_name, bias_name = plan.projection(roles)
        if family.transposed:
            weight = self._tensor(weight_name, shape[::-1]).transposed()
        else:
            weight = self._tensor(weight_name, shape)
        bias = self._tensor(bias_name, shape[:1]) if bias_name else Stored.zeros(shape[0])
        runs = plan.scoring.heads if family.fused_by_head and len(roles) > 1 else 1
        return _unfused(weight, len(roles), runs), _unfused(bias, len(roles), runs)

    def _weights(self, plan: Plan) -> Weights:
        projections = [self._projection(plan, roles) for roles in plan.block.projections]
        table = plan.bias_table()
        return Weights(
            weights=[weight for weights, _ in projections for weight in weights],
            biases=[bias for _, biases in projections for bias in biases],
            gains=[self._tensor(name, (plan.head_size,)) for name in plan.gains()],
            bias_table=self._tensor(table, (self.config.buckets, plan.scoring.heads)) if table else None,
        )

    def _norm(self, number: int) -> StoredNorm:
        family, width = self.config.family, self.config.width
        if not (names := self.norm_tensors(number)):
            raise InputError(
                "has no norm in front of its attention, since this family normalises afterwards; "
                f"leave out {keyword('with_norm')}"
            )
        gain, *shift = (self._tensor(name, (width,)) for name in names)
        terms = [Stored(np.ones(width), "float64"), gain] if family.gain_from_one else [gain]
        eps = positive_number(self.config.eps, str(family.eps))
        return StoredNorm(family.norm, eps, terms, shift[0] if shift else Stored.zeros(width))

    def layer(self, index: int | None, with_norm: bool = False) -> Model:
        """A layer's attention and output projection, and if asked, the norm in front."""
        plan = self.plans[number := self.number(index)]
        with located(f"{self.name}: "):
            norm = self._norm(number) if with_norm else None
            model = attention_layer(self._weights(plan), plan.scoring, norm)
        return with_source(model, context=Context(self.name, number, plan.label))

    def notes(self, numbers: list[int]) -> list[str]:
        """What a verdict on these layers should say about how they were read."""
        names = [name for number in numbers for name in self.plans[number].tensors()]
        notes = self.tensors.notes([self.names[name] for name in names if name in self.names])
        absent = {plan.block.side for plan in self.config.plans} - {plan.block.side for plan in self.plans}
        return notes + [f"the {side} of its config has no tensors, and is left out" for side in absent]
