"""Tiny random transformers models of every family, and what their attention modules compute."""

import numpy as np

WIDTH, TOKENS, WINDOW = 8, 9, 3
SIZES = {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 2}
TEXT = SIZES | {"vocab_size": 8, "max_position_embeddings": 16}
BERT = TEXT | {"intermediate_size": 4}
VIT = SIZES | {"intermediate_size": 4, "image_size": (4, 8), "patch_size": 2}  # eight patches, a class token
CROSS = {"is_decoder": True, "add_cross_attention": True}
GROUPED = BERT | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 4}
QWEN = GROUPED | {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1}
GEMMA = GROUPED | {"sliding_window": WINDOW, "query_pre_attn_scalar": 3, "attn_logit_softcapping": 1.5}
T5 = {"d_model": WIDTH, "d_kv": 3, "num_heads": 2, "num_layers": 2, "d_ff": 4, "vocab_size": 8}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 6}
BART = {"d_model": WIDTH, "vocab_size": 8, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 4}
BART |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4, "decoder_ffn_dim": 4}
WHISPER = BART | {"num_mel_bins": 2, "max_source_positions": TOKENS, "max_target_positions": 16}
WHISPER |= dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 1)

LINEAR = {"rope_type": "linear", "rope_theta": 100.0, "factor": 3.0}
LLAMA3 = LINEAR | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3 |= {"original_max_position_embeddings": 32}
YARN = LINEAR | {"rope_type": "yarn", "original_max_position_embeddings": 64, "beta_fast": 4}

MODELS = {
    "gpt2": ("GPT2LMHeadModel", TEXT),
    "gpt2 with cross-attention": ("GPT2Model", TEXT | CROSS | {"scale_attn_by_inverse_layer_idx": True}),
    "bert": ("BertForMaskedLM", BERT),
    "bert with cross-attention": ("BertModel", BERT | CROSS),
    "roberta": ("RobertaModel", BERT),
    "xlm-roberta": ("XLMRobertaForCausalLM", BERT | {"is_decoder": True}),
    "distilbert": ("DistilBertModel", TEXT | {"hidden_dim": 4}),
    "vit": ("ViTForImageClassification", VIT),
    "vit without biases": ("ViTModel", VIT | {"qkv_bias": False}),
    "llama": ("LlamaForCausalLM", GROUPED),
    "llama with biases": ("LlamaModel", GROUPED | {"attention_bias": True, "rope_parameters": YARN}),
    "mistral": ("MistralForCausalLM", GROUPED | {"sliding_window": WINDOW}),
    "qwen2": ("Qwen2ForCausalLM", QWEN),
    "qwen3": ("Qwen3ForCausalLM", QWEN | {"rms_norm_eps": 0.1}),
    "gemma2": ("Gemma2ForCausalLM", GEMMA | {"attention_bias": True}),
    "gpt_neox": ("GPTNeoXForCausalLM", BERT | {"rotary_pct": 0.5}),
    "t5": ("T5ForConditionalGeneration", T5 | {"num_decoder_layers": 1}),
    "whisper": ("WhisperForConditionalGeneration", WHISPER),
    "bart": ("BartForConditionalGeneration", BART | {"max_position_embeddings": 16}),
}
POST_NORM = ("bert", "roberta", "xlm-roberta", "distilbert", "bart")
SELF = ("attn", "attention", "self_attn", "SelfAttention")
CROSSING = ("crossattention", "encoder_attn", "EncDecAttention")


def build(class_name, settings):
    import copy

    import torch
    import transformers

    kind = getattr(transformers, class_name)
    network = kind(kind.config_class(**copy.deepcopy(settings)))
    torch.manual_seed(0)
    for parameter in network.parameters():  # large enough for attention to be far from uniform
        torch.nn.init.normal_(parameter, std=0.4)
    return network.eval()


def attention_modules(network):
    """In the order of the layers' numbers."""
    named = list(network.named_modules())
    named.sort(key=lambda item: "decoder." in item[0])
    return [(name, m) for kind in (SELF, CROSSING) for name, m in named if name.split(".")[-1] in kind]


def tokens(width=WIDTH, length=TOKENS):
    """The hidden states that every layer is fed, and the keys of every cross-attention."""
    return np.random.default_rng(0).normal(size=(2, length, width))


def _run(network, hidden):
    import torch

    config, inputs = network.config, {"inputs_embeds": hidden}
    if config.model_type == "vit":
        inputs = {"pixel_values": torch.zeros(1, 3, *np.broadcast_to(config.image_size, 2)).to(hidden)}
    if config.model_type == "whisper":
        frames = 2 * config.max_source_positions
        inputs = {"input_features": torch.zeros(1, config.num_mel_bins, frames).to(hidden)}
    if hasattr(network, "decoder"):
        inputs["decoder_inputs_embeds"] = hidden
    elif any(name.endswith(CROSSING) for name, _ in network.named_modules()):
        inputs["encoder_hidden_states"] = hidden
    with torch.no_grad():
        network(**inputs)


def attention_outputs(network, hidden, memory, with_norm=False):
    """Each attention module's output at every token, while the whole network runs with its own masks.

    With the norm, `hidden` goes into the last norm that ran before the module, if the module reads that.
    """
    import torch

    hidden, memory = torch.tensor(hidden[None]), torch.tensor(memory[None])
    outputs, normalised, hooks = {}, [], []

    def feed(module, arguments, keywords):
        x = hidden
        if with_norm:
            norm, result = normalised[-1]
            assert result is (arguments[0] if arguments else keywords["hidden_states"])
            x = norm.forward(hidden)
        for key in ("key_value_states", "encoder_hidden_states"):
            if keywords.get(key) is not None:
                keywords[key] = memory
        arguments = [memory if torch.is_tensor(y) and y.ndim == 3 else y for y in arguments]
        return ((x, *arguments[1:]), keywords) if arguments else ((), keywords | {"hidden_states": x})

    for module in network.modules():
        if "Norm" in type(module).__name__:
            hooks.append(module.register_forward_hook(lambda m, _, y: normalised.append((m, y))))
    modules = attention_modules(network)
    for name, module in modules:
        *_, last = (m for m in module.modules() if type(m).__name__ in ("Linear", "Conv1D"))
        hooks.append(module.register_forward_pre_hook(feed, with_kwargs=True))
        hooks.append(
            last.register_forward_hook(lambda _, x, y, name=name: outputs.update({name: y[0].numpy().copy()}))
        )
    _run(network.base_model.double(), hidden)
    for hook in hooks:
        hook.remove()
    return [outputs[name] for name, _ in modules]


def our_outputs(model, hidden, memory):
    if model.formula.mask == "cross":
        return np.array([model(np.vstack([memory, query])) for query in hidden])
    return np.array([model(hidden, at=place) for place in range(len(hidden))])
