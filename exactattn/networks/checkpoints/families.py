"""Where each family of checkpoints keeps its attention layers, and which settings its attention reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from exactattn.errors import InputError, quote
from exactattn.models.masks import MaskKind
from exactattn.models.norms import NormKind


@dataclass(frozen=True)
class Block:
    """One attention module in each layer of a stack. Tensors are named as they are after `stack.N.`."""

    stack: str
    module: str
    projections: Mapping[str, str]  # in the module, by what each computes: "q", "k", "v", "o", or "qkv" fused
    mask: MaskKind
    norm: str | None = None  # the one in front
    side: str = "layer"  # or "encoder" or "decoder"
    layers: str = "num_hidden_layers"  # this and the next name settings
    heads: str = "num_attention_heads"
    goes_on: bool = False  # the module does more after its output projection


@dataclass(frozen=True)
class Family:
    """What transformers' code for a family does."""

    prefixes: tuple[str, ...]  # one may stand before any tensor's name, as in a model with a task head
    blocks: tuple[Block, ...]  # in the order in which their layers are numbered
    reads: tuple[str, ...] = ()  # the settings, beyond the sizes, that this family's attention obeys
    biased: str = "qkvo"  # the projections that have a bias, unless a setting takes it away
    outside: tuple[str, ...] = ()  # tensors that are named after attention, but are no part of it
    renamed: tuple[tuple[str, str], ...] = ()  # older spellings, replaced in this order
    transposed: bool = False  # weights are stored [in, out]
    fused_by_head: bool = False  # a fused weight holds q, k and v of one head, and then those of the next
    scaled: bool = True  # by 1/√(head size)
    qk_norm: bool = False
    norm: NormKind = "layer"
    eps: str | float = "layer_norm_eps"  # the setting that gives it, or its value
    gain_from_one: bool = False  # a norm multiplies by 1 + weight
    packs: bool = False  # where position_ids start again, a new sequence starts, which sees no earlier one


def _qkvo(*names: str) -> dict[str, str]:
    return dict(zip("qkvo", names, strict=True))


def _under(module: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{module}.{name}" for name in names)


_PROJ = _qkvo("q_proj", "k_proj", "v_proj", "o_proj")
_OLD_MASKS = ("bias", "masked_bias")  # copies of the mask, which are no longer loaded

_GPT2 = Block("h", "attn", {"qkv": "c_attn", "o": "c_proj"}, "causal", "ln_1")
_GPT2_CROSS = Block(
    "h", "crossattention", {"q": "q_attn", "kv": "c_attn", "o": "c_proj"}, "cross", "ln_cross_attn"
)

_BERT_SELF = Block(
    "encoder.layer",
    "attention",
    _qkvo("self.query", "self.key", "self.value", "output.dense"),
    "bidirectional",
    goes_on=True,
)
_BERT = Family(
    ("bert",),
    (_BERT_SELF, replace(_BERT_SELF, module="crossattention", mask="cross")),
    reads=("is_decoder", "add_cross_attention"),
    outside=("attention.output.LayerNorm", "crossattention.output.LayerNorm"),
    renamed=(("LayerNorm.gamma", "LayerNorm.weight"), ("LayerNorm.beta", "LayerNorm.bias")),
)
_DISTILBERT = Block(
    "transformer.layer", "attention", _qkvo("q_lin", "k_lin", "v_lin", "out_lin"), "bidirectional"
)

_GROUPED = ("head_dim", "num_key_value_heads", "rope_parameters")
_WINDOWS = ("sliding_window", "layer_types")
_QWEN = (*_GROUPED, *_WINDOWS, "use_sliding_window", "max_window_layers")
_LLAMA = Family(
    ("model", "transformer"),  # the latter for question answering
    (Block("layers", "self_attn", _PROJ, "causal", "input_layernorm"),),
    reads=(*_GROUPED, "attention_bias"),
    outside=("post_attention_layernorm", "self_attn.rotary_emb.inv_freq"),
    norm="rms",
    eps="rms_norm_eps",
    packs=True,
)
_NEOX = Block("layers", "attention", {"qkv": "query_key_value", "o": "dense"}, "causal", "input_layernorm")

_T5_ENCODER = Block(
    "encoder.block", "layer.0.SelfAttention", _qkvo(*"qkvo"), "bidirectional", "layer.0.layer_norm", "encoder"
)
_T5_DECODER = replace(
    _T5_ENCODER, stack="decoder.block", mask="causal", side="decoder", layers="num_decoder_layers"
)
_T5_CROSS = replace(_T5_DECODER, module="layer.1.EncDecAttention", mask="cross", norm="layer.1.layer_norm")


def _like_bart(side: str, module: str, mask: MaskKind) -> Block:
    sizes = f"{side}_layers", f"{side}_attention_heads"
    return Block(
        f"{side}.layers", module, _PROJ | {"o": "out_proj"}, mask, f"{module}_layer_norm", side, *sizes
    )


_WHISPER = (
    _like_bart("encoder", "self_attn", "bidirectional"),
    _like_bart("decoder", "self_attn", "causal"),
    _like_bart("decoder", "encoder_attn", "cross"),
)

FAMILIES = {
    "gpt2": Family(
        ("transformer",),
        (_GPT2, _GPT2_CROSS),
        reads=("add_cross_attention", "scale_attn_weights", "scale_attn_by_inverse_layer_idx"),
        outside=(*_under("attn", *_OLD_MASKS), *_under("crossattention", *_OLD_MASKS)),
        transposed=True,
        packs=True,
        eps="layer_norm_epsilon",
    ),
    "bert": _BERT,
    "roberta": replace(_BERT, prefixes=("roberta",)),
    "xlm-roberta": replace(_BERT, prefixes=("roberta",)),
    "distilbert": Family(("distilbert",), (_DISTILBERT,)),
    "vit": Family(
        ("vit",),
        (Block("layers", "attention", _PROJ, "bidirectional", "layernorm_before"),),
        reads=("qkv_bias", "head_dim"),
        renamed=(
            ("encoder.layer.", "layers."),
            ("attention.query", "q_proj"),
            ("attention.key", "k_proj"),
            ("attention.value", "v_proj"),
            ("attention.output.dense", "attention.o_proj"),
            ("intermediate.dense", "mlp.fc1"),
            ("output.dense", "mlp.fc2"),
        ),
    ),
    "llama": _LLAMA,
    "mistral": replace(_LLAMA, reads=(*_GROUPED, "sliding_window"), biased=""),
    "qwen2": replace(_LLAMA, reads=_QWEN, biased="qkv"),
    "qwen3": replace(_LLAMA, reads=(*_QWEN, "attention_bias"), qk_norm=True),
    "gemma2": replace(
        _LLAMA,
        reads=(
            *_LLAMA.reads,
            *_WINDOWS,
            "query_pre_attn_scalar",
            "attn_logit_softcapping",
            "use_bidirectional_attention",
        ),
        gain_from_one=True,
    ),
    "gpt_neox": Family(
        ("gpt_neox",),
        (_NEOX,),
        reads=("rope_parameters", "partial_rotary_factor", "attention_bias"),
        outside=("post_attention_layernorm", *_under("attention", *_OLD_MASKS, "rotary_emb.inv_freq")),
        renamed=(("embed_out.", "lm_head."),),
        fused_by_head=True,
        packs=True,
    ),
    "t5": Family(
        ("transformer",),
        (_T5_ENCODER, _T5_DECODER, _T5_CROSS),
        reads=("head_dim", "is_decoder", "relative_attention_num_buckets", "relative_attention_max_distance"),
        biased="",
        outside=("layer.1.EncDecAttention.relative_attention_bias",),  # published, but never loaded
        scaled=False,
        norm="rms",
        eps="layer_norm_epsilon",
    ),
    "whisper": Family(("model",), _WHISPER, biased="qvo", eps=1e-5),
    "bart": Family(
        ("model",),
        tuple(replace(block, norm=None) for block in _WHISPER),
        outside=("self_attn_layer_norm", "encoder_attn_layer_norm"),
    ),
}

# Only to name the obstacle. Several features leave no trace in a config, so FAMILIES is an allow-list.
_FEATURES = {
    "rotary positions": "rope rotary",
    "ALiBi": "alibi bloom mpt",
    "relative position bias": "relative distance_embedding mpnet deberta swin beit",
    "q/k norm": "qk_norm qk_layernorm q_norm k_norm query_norm key_norm q_layernorm k_layernorm",
    "score soft-capping": "softcap",
    "attention sinks": "sinks gpt_oss",
}


def feature_in(name: str) -> str | None:
    """The feature that the name of an unknown family or tensor points to."""
    name = name.lower()
    return next(
        (feature for feature, words in _FEATURES.items() if any(w in name for w in words.split())), None
    )


def family_of(model_type: object) -> Family:
    if isinstance(model_type, str) and model_type in FAMILIES:
        return FAMILIES[model_type]
    feature = feature_in(str(model_type))
    raise InputError(
        f"unknown family: model_type is {quote(model_type)}{f', which uses {feature}' if feature else ''}; "
        f"the known ones are {', '.join(FAMILIES)}"
    )
