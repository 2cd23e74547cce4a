"""What a checkpoint's config says about attention, once transformers has applied defaults and aliases."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactattn import limits
from exactattn.errors import InputError, quote, require
from exactattn.formats.model_data import located
from exactattn.networks.checkpoints.families import Family, family_of
from exactattn.networks.checkpoints.files import read_json
from exactattn.networks.checkpoints.plans import Plan, plans_of
from exactattn.networks.checkpoints.settings import Settings

# Settings that transformers obeys in every family, and that we do not follow.
_REFUSED = {
    "auto_map": "custom code, whose attention may be anything",
    "configuration_files": "another config, chosen by the version of transformers",
    "quantization_config": "quantised layers, which compute with other weights than the stored ones",
    "attribute_map": "other aliases of its settings",
    "fusion_config": "replaced modules",
    "per_layer_config": "settings that vary by layer",
}
# Each of these computes plain softmax attention. Any other name may be a kernel from the hub.
_KERNELS = (None, "eager", "sdpa", "flex_attention", "flash_attention_2", "flash_attention_3")


@dataclass(frozen=True)
class Config:
    family: Family
    width: int
    plans: tuple[Plan, ...]  # one for each layer, in the order of their numbers
    buckets: int | None  # the rows of a table of offset biases
    eps: Any  # of the norms in front, as the config has it
    dtype: str | None
    weights_file: str | None
    others: Mapping[str, Any]  # the settings that attention does not read


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers gives advice as it is imported and as it reads, such as that torch is missing."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _auto_config(path: Path) -> Any:
    with _quietly():
        auto_config = require("transformers", "checkpoints").AutoConfig
        try:
            return auto_config.from_pretrained(path, trust_remote_code=False)
        except Exception as error:  # its validators raise errors of many types
            reason = quote(" ".join(str(error).split()), 200)
            raise InputError(f"transformers cannot read it ({reason}); mend it there") from None


def _refuse_settings(written: Mapping[str, Any]) -> None:
    for key, meaning in _REFUSED.items():
        if written.get(key) is not None:
            raise InputError(f"{key} asks for {meaning}; use a model without it")


def _interpret(config: Any, family: Family) -> Config:
    if config._attn_implementation not in _KERNELS:
        raise InputError(
            f"attn_implementation is {quote(config._attn_implementation)}, which may compute anything; "
            "remove it"
        )
    if isinstance(getattr(config, "rope_parameters", None), dict):
        config = copy.deepcopy(config)
        config.standardize_rope_params()  # as a model does when it is built, and keys at the top then win
    settings = Settings(config, family.reads)
    if config._attn_implementation == "sdpa" and settings.optional("attn_logit_softcapping"):
        raise InputError("attn_implementation is 'sdpa', which cannot apply a soft cap; use 'eager'")
    width = settings.count("hidden_size", limits.WIDTH)
    plans = plans_of(settings, family, width)
    return Config(
        family=family,
        width=width,
        plans=plans,
        buckets=settings.optional("relative_attention_num_buckets"),
        eps=getattr(config, family.eps, None) if isinstance(family.eps, str) else family.eps,
        dtype=config.to_dict().get("dtype"),
        weights_file=getattr(config, "transformers_weights", None),
        others=settings.unread(),
    )


def read_config(path: Path) -> Config:
    written = read_json(path)  # first, so that transformers never sees a config that points elsewhere
    family = family_of(written.get("model_type"))
    with located("config.json: "):
        _refuse_settings(written)
        config = _auto_config(path)
        if config.model_type != written["model_type"]:
            raise InputError(
                f"with layer_types, transformers takes it for the unknown family {quote(config.model_type)}; "
                "remove that setting"
            )
        return _interpret(config, family)


def live_config(config: Any) -> Config:
    family = family_of(getattr(config, "model_type", None))
    with located("config: "):
        _refuse_settings(config.to_dict())
        return _interpret(config, family)
