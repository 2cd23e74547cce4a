"""Accounting for every tensor: the name under which transformers loads it, or the reason to refuse it."""

import re
from collections.abc import Iterable

from exactattn.errors import InputError, quote
from exactattn.networks.checkpoints.config import Config
from exactattn.networks.checkpoints.families import Family, feature_in
from exactattn.networks.checkpoints.plans import parameters

# In every family, transformers loads a tensor into attention only if its name holds one of these words.
_ATTENTION = re.compile("attn|attention", re.IGNORECASE)


def _loaded_name(stored: str, family: Family) -> str:
    first, _, rest = stored.partition(".")
    name = rest if first in family.prefixes else stored
    for old, new in family.renamed:
        name = name.replace(old, new, 1)
    return name


def _known_names(config: Config) -> set[str]:
    """All that transformers loads into attention or its norms, and what it is known to pass over."""
    outside = [*config.family.outside, *parameters(config.family.outside)]
    names = {name for plan in config.plans for name in plan.tensors()}
    for plan in config.plans:
        for block in config.family.blocks:
            if block.stack == plan.block.stack:
                parts = [f"{block.module}.{projection}" for projection in block.projections.values()]
                parts += [block.norm] if block.norm else []
                names.update(map(plan.in_layer, parameters(parts) + outside))
    return names


def _refuse_if_unknown(stored: str, name: str, config: Config) -> None:
    depths = {plan.block.stack: plan.index + 1 for plan in config.plans}
    stacks = "|".join(map(re.escape, depths))
    place = re.fullmatch(rf"(.*\.)??({stacks})\.(0|[1-9][0-9]{{0,8}})\..*", name)
    if place and not place[1] and int(place[3]) >= depths[place[2]]:  # "all layers" must not pass over any
        raise InputError(
            f"holds more layers than the {depths[place[2]]} of its config, as {quote(stored, 80)} shows; "
            "correct the config"
        )
    if not _ATTENTION.search(name):
        return
    if place and place[1]:
        raise InputError(
            f"transformers does not load {quote(stored, 80)}, because of the prefix {quote(place[1])}; "
            "save the tensors without it"
        )
    if place or feature_in(name):
        raise InputError(
            f"the tensor {quote(stored, 80)} points to {feature_in(name) or 'an unknown feature'}, "
            "which this family's attention does not have; check the model_type"
        )
    raise InputError(
        f"transformers loads no tensors named like {quote(stored, 80)} for this family; "
        "check the names and the model_type"
    )


def stored_names(tensors: Iterable[str], config: Config) -> dict[str, str]:
    """From each tensor's current name, without the family's prefix, to the name that it is stored under."""
    names: dict[str, str] = {}
    known = _known_names(config)
    for stored in tensors:
        name = _loaded_name(stored, config.family)
        if name not in known:
            _refuse_if_unknown(stored, name, config)
        if name in names:
            raise InputError(
                f"{quote(names[name], 80)} and {quote(stored, 80)} are two spellings of one tensor; keep one"
            )
        names[name] = stored
    return names
