"""Each family's layers against transformers itself, at every token and past every window."""

import numpy as np
import pytest

import exactattn as ea
from exactattn.networks.checkpoints.reader import Checkpoint
from tests.networks import families as networks
from tests.networks.families import BERT, GROUPED, LINEAR, LLAMA3, MODELS, POST_NORM, T5, TEXT, YARN

pytestmark = pytest.mark.torch
WIDE = GROUPED | {"head_dim": 16}
VARIANTS = {
    "gpt2 unscaled": ("GPT2Model", TEXT | {"scale_attn_weights": False}),
    "linear": ("LlamaModel", WIDE | {"rope_parameters": LINEAR}),
    "llama3": ("LlamaModel", WIDE | {"rope_parameters": LLAMA3}),
    "yarn": ("LlamaModel", WIDE | {"rope_parameters": YARN}),
    "yarn untruncated": (
        "Qwen3Model",
        WIDE | {"rope_parameters": YARN | {"truncate": False, "mscale": 2.0, "mscale_all_dim": 0.5}},
    ),
    "yarn in part": (
        "GPTNeoXModel",
        BERT
        | {"num_attention_heads": 1, "rotary_pct": 0.5, "rope_parameters": YARN | {"attention_factor": 1.5}},
    ),
    "an odd share": (
        "GPTNeoXModel",
        BERT | {"num_attention_heads": 1, "rotary_pct": 0.4, "attention_bias": False},
    ),
    "a share that llama ignores": ("LlamaModel", GROUPED | {"partial_rotary_factor": 0.5}),
    "llama as an encoder": ("LlamaModel", GROUPED | {"is_causal": False}),
    "mistral without a window": ("MistralModel", GROUPED | {"sliding_window": None}),
    "gemma2 without a cap": ("Gemma2Model", networks.GEMMA | {"attn_logit_softcapping": None}),
    "t5 with two decoder layers": ("T5Model", T5),
    "t5 without a decoder": ("T5EncoderModel", T5),
}


def assert_layers_match(network, source, numbers, inputs, with_norm, error):
    expected = networks.attention_outputs(network, *inputs, with_norm)
    assert Checkpoint(source).layers == len(expected)
    for number in numbers or range(len(expected)):
        ours = networks.our_outputs(ea.load(source, layer=number, with_norm=with_norm), *inputs)
        assert abs(ours - expected[number]).max() < error * abs(ours).max(), number


@pytest.mark.parametrize("with_norm", [False, True])
@pytest.mark.parametrize("model", MODELS | VARIANTS)
def test_each_family_matches_transformers(tmp_path, model, with_norm):
    network = networks.build(*(MODELS | VARIANTS)[model])
    network.save_pretrained(tmp_path)
    if with_norm and network.config.model_type in POST_NORM:
        with pytest.raises(ea.InputError, match="no norm in front"):
            ea.load(tmp_path, layer=0, with_norm=True)
    else:
        assert_layers_match(network, tmp_path, None, networks.tokens(), with_norm, 1e-6)


@pytest.mark.parametrize("causal", [False, True])
def test_t5_buckets_match_transformers_at_their_edges(causal):
    import torch
    from transformers import T5Config
    from transformers.models.t5.modeling_t5 import T5Attention

    from exactattn.networks.checkpoints.positions import offset_buckets
    from exactattn.networks.checkpoints.settings import Settings

    offsets = np.arange(-2100, 2100)
    for buckets in (4, 7, 8, 12, 16, 20, 32, 48, 64, 128, 320):
        for reach in (buckets, 3 * buckets, 162, 200, 243, 256, 512, 800, 1000, 1024, 2047):
            config = T5Config(relative_attention_num_buckets=buckets, relative_attention_max_distance=reach)
            ours = offset_buckets(Settings(config, ()), causal=causal)[reach + offsets.clip(-reach, reach)]
            theirs = T5Attention._relative_position_bucket(-torch.tensor(offsets), not causal, buckets, reach)
            assert ours.tolist() == theirs.tolist(), (buckets, reach)


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("HuggingFaceTB/SmolLM2-135M", [17]),
        ("EleutherAI/pythia-70m", [2]),
        ("google-t5/t5-small", [2, 8, 14]),
        ("openai/whisper-tiny", [5, 9]),
        ("distilbert/distilgpt2", [2]),
        ("sentence-transformers/all-MiniLM-L6-v2", [2]),
    ],
)
def test_published_models_match_transformers(name, numbers):
    import transformers

    network = transformers.AutoModel.from_pretrained(name)
    if "whisper" in name:  # its encoder takes one length only
        network.config.max_source_positions = 12
        network.encoder.embed_positions.num_embeddings = 12
    inputs, with_norm = (
        networks.tokens(network.config.hidden_size, 12),
        network.config.model_type not in POST_NORM,
    )
    assert_layers_match(network, name, numbers, inputs, with_norm, 1e-5)
