"""What a config says about each attention layer: its sizes, its score, and the names of its tensors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.models.masks import Mask, MaskKind
from exactattn.networks.checkpoints.families import Block, Family
from exactattn.networks.checkpoints.layers import Scoring
from exactattn.networks.checkpoints.positions import offset_buckets, rotary_of
from exactattn.networks.checkpoints.settings import Settings
from exactattn.numbers.scalars import Scale

_MOST = 1024  # layers or heads; far more than any published model has
_ROWS = 2 * limits.WIDTH  # of all of a layer's heads together
# A decoder's cache drops or shares keys by these, even where the family's masks ignore them.
_CACHE_KEYS = (
    "sliding_window",
    "attention_chunk_size",
    "layer_types",
    "kv_sharing_modes",
    "num_kv_shared_layers",
)


def parameters(modules: Iterable[str]) -> list[str]:
    return [f"{module}.{part}" for module in modules for part in ("weight", "bias")]


@dataclass(frozen=True, eq=False)
class Plan:
    """One attention layer. Tensors go by their current names, without the family's prefix."""

    block: Block
    index: int  # in its stack
    head_size: int
    biased: frozenset[str]  # of "q", "k", "v" and "o"
    scoring: Scoring

    @property
    def label(self) -> str:
        return f"{self.block.side} {self.index}" + (", cross-attention" if self.block.mask == "cross" else "")

    def in_layer(self, part: str) -> str:
        return f"{self.block.stack}.{self.index}.{part}"

    def in_module(self, part: str) -> str:
        return self.in_layer(f"{self.block.module}.{part}")

    def rows(self, role: str) -> int:
        """Of all heads together, for "q", "k" or "v"."""
        return self.head_size * (self.scoring.heads if role == "q" else self.scoring.key_heads)

    def projection(self, roles: str) -> tuple[str, str | None]:
        """The names of the weight, and of the bias if transformers loads one."""
        weight, bias = parameters([self.in_module(self.block.projections[roles])])
        return weight, bias if roles[0] in self.biased else None

    def gains(self) -> list[str]:
        """Of the query's norm and the key's."""
        return [self.in_module(f"{role}_norm.weight") for role in "qk" if self.scoring.qk_eps]

    def bias_table(self) -> str | None:
        """The first layer of a stack holds it for all."""
        name = replace(self, index=0).in_module("relative_attention_bias.weight")
        return None if self.scoring.buckets is None else name

    def tensors(self) -> list[str]:
        """All that the attention computes with."""
        projections = [name for roles in self.block.projections for name in self.projection(roles)]
        return [name for name in (*projections, *self.gains(), self.bias_table()) if name]


def _is_lone_encoder(settings: Settings) -> bool:
    classes = getattr(settings.config, "architectures", None) or ()
    return not settings.config.is_encoder_decoder or any(
        str(name).endswith(("EncoderModel", "ForTokenClassification")) for name in classes
    )


def _blocks(settings: Settings, family: Family) -> list[Block]:
    """Those that the config asks for, each with the mask that it has unless is_causal is set."""
    blocks = list(family.blocks)
    # A T5 that has a decoder sets is_decoder for each stack itself, and its encoder alone obeys the config.
    if settings.optional("is_decoder") and (blocks[0].side == "layer" or _is_lone_encoder(settings)):
        blocks[0] = replace(blocks[0], mask="causal")
    if "add_cross_attention" in family.reads:
        if not settings.value("add_cross_attention"):
            return blocks[:1]
        if blocks[0].mask != "causal":
            raise InputError(
                "transformers refuses add_cross_attention without is_decoder; set both or neither"
            )
    return blocks


def _check_masks(settings: Settings, blocks: list[Block]) -> None:
    kinds, causal = {block.mask for block in blocks}, settings.value("is_causal", ...)
    # Some kernels, and not others, obey a true is_causal in an encoder and in cross-attention.
    redundant = causal is True and kinds == {"causal"}
    lifted = causal is False and blocks[0].side == "layer"
    if not (causal is ... or redundant or lifted):
        raise InputError(
            f"is_causal is {quote(causal)}, which leaves the mask to the attention kernel; remove it"
        )
    if settings.optional("use_bidirectional_attention"):
        raise InputError("use_bidirectional_attention leaves the mask to the attention kernel; remove it")
    for key in _CACHE_KEYS:
        if "causal" in kinds and key not in settings.obeyed and getattr(settings.config, key, None):
            raise InputError(f"{key} changes which tokens a decoder sees as it generates; remove it")


def _windowed(settings: Settings, layers: int) -> list[bool]:
    if not settings.has("layer_types"):
        return [settings.optional("sliding_window") is not None] * layers
    kinds, known = settings.value("layer_types"), ("full_attention", "sliding_attention")
    if not isinstance(kinds, list) or len(kinds) != layers or any(kind not in known for kind in kinds):
        raise InputError(f"layer_types is {quote(kinds)}; give {' or '.join(known)} for each layer")
    return [kind == "sliding_attention" for kind in kinds]


def _mask(settings: Settings, kind: MaskKind, windowed: bool) -> Mask:
    if kind == "causal" and settings.value("is_causal") is False:
        if windowed:
            raise InputError("with is_causal false, the kernels disagree on the sliding_window; remove one")
        return Mask("bidirectional")
    return Mask(kind, settings.count("sliding_window", limits.WINDOW) if windowed else None)


def _head_size(settings: Settings, width: int, heads: int) -> int:
    if settings.has("head_dim"):
        return settings.count("head_dim", min(limits.WIDTH, _ROWS // heads))
    if width % heads and not settings.has("num_key_value_heads"):
        raise InputError(f"{heads} heads do not divide the width {width}; correct the number of heads")
    if heads > width:
        raise InputError(f"{heads} heads do not fit in the width {width}; correct the number of heads")
    return width // heads


def _key_heads(settings: Settings, heads: int) -> int:
    key_heads = settings.count("num_key_value_heads", _MOST) if settings.has("num_key_value_heads") else heads
    if heads % key_heads:
        raise InputError(f"num_key_value_heads, {key_heads}, does not divide the {heads} heads; correct it")
    return key_heads


def _scale(settings: Settings, family: Family, head_size: int, index: int) -> Scale:
    square = Fraction(1, head_size if settings.optional("scale_attn_weights", family.scaled) else 1)
    if settings.has("query_pre_attn_scalar"):
        square = 1 / Fraction(settings.positive("query_pre_attn_scalar"))
    return Scale(
        square / (index + 1) ** 2 if settings.optional("scale_attn_by_inverse_layer_idx") else square
    )


def _biased(settings: Settings, family: Family) -> frozenset[str]:
    if not settings.optional("attention_bias", True):
        return frozenset()
    return frozenset(family.biased if settings.optional("qkv_bias", True) else "o")


def _block_plans(settings: Settings, family: Family, block: Block, width: int) -> list[Plan]:
    layers, heads = settings.count(block.layers, _MOST), settings.count(block.heads, _MOST)
    size, biased = _head_size(settings, width, heads), _biased(settings, family)
    capped = settings.optional("attn_logit_softcapping") is not None
    bucketed = settings.has("relative_attention_num_buckets") and block.mask != "cross"
    shared = Scoring(
        heads,
        _key_heads(settings, heads),
        rotary=rotary_of(settings, size),
        cap=settings.positive("attn_logit_softcapping") if capped else None,
        qk_eps=settings.positive(str(family.eps)) if family.qk_norm else None,
        buckets=offset_buckets(settings, causal=block.mask == "causal") if bucketed else None,
    )
    plans = []
    for index, windowed in enumerate(_windowed(settings, layers)):
        scale, mask = _scale(settings, family, size, index), _mask(settings, block.mask, windowed)
        plans.append(Plan(block, index, size, biased, replace(shared, scale=scale, mask=mask)))
    return plans


def plans_of(settings: Settings, family: Family, width: int) -> tuple[Plan, ...]:
    """Self-attention first, in an encoder and then in a decoder, and then cross-attention."""
    _check_masks(settings, blocks := _blocks(settings, family))
    return tuple(plan for block in blocks for plan in _block_plans(settings, family, block, width))
