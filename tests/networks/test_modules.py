"""Torch modules as boxes: small ones of every kind, and ports of two real layers."""

import pytest

import exactattn as ea
from tests.networks import families as networks

pytestmark = pytest.mark.torch


def wrapped(part, forward):
    import torch

    class Wrapped(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.part = part

        def forward(self, x):
            return forward(x)

    return Wrapped()


@pytest.fixture
def attention():
    import torch

    torch.manual_seed(0)
    return torch.nn.MultiheadAttention(16, 4, dropout=0.5, batch_first=True)


def test_a_readable_module_is_read_unless_an_option_asks_for_a_run(attention):
    reference = ea.load(attention)
    assert ea.equiv(reference, attention).verdict == "equal"
    assert ea.equiv(reference, attention, max_length=16).verdict == "consistent"
    assert attention.training  # its dropout was off only during the audit


def test_a_module_or_a_function_may_return_one_token_or_all(attention):
    import torch

    every, last = (
        wrapped(attention, lambda x, at=at: attention(x, x, x)[0][:, at]) for at in (slice(None), -1)
    )
    attention.eval()
    for box in (every, last, lambda X: last(torch.tensor(X[None]).float())):
        result = ea.equiv(attention, box, max_length=16)
        assert (result.verdict, result.answers) == ("consistent", "float32")


def test_a_module_that_cannot_be_called_so_gets_a_short_error(attention):
    with pytest.raises(ea.InputError, match="1×2×16 tensor; wrap a module that needs"):
        ea.equiv(attention, wrapped(attention, attention))
    with pytest.raises(ea.InputError, match="not a number"):
        ea.equiv(attention, wrapped(attention, lambda x: {"y": x}))


@pytest.mark.parametrize("family", ["llama with biases", "qwen3", "gemma2"])
def test_a_block_from_transformers_is_consistent_with_its_model(family):
    import torch

    kind, settings = networks.MODELS[family]
    network = networks.build(kind, settings | {"attn_implementation": "eager"})  # SDPA has no soft cap
    block, rotary = network.base_model.layers[0], network.base_model.rotary_emb
    window = getattr(block.self_attn, "sliding_window", None)

    def forward(x):
        places = torch.arange(x.shape[1])
        offsets = places[:, None] - places
        mask = torch.where((offsets >= 0) & (offsets < (window or len(places))), 0, -torch.inf)[None, None]
        return x + block.self_attn(block.input_layernorm(x), rotary(x, places[None]), mask)[0]

    box, options = wrapped(block, forward), {"layer": 0, "max_length": 16}
    assert ea.equiv(network, box, with_norm=True, residual=True, **options).verdict == "consistent"
    assert "applies the norm in front" in ea.equiv(network, box, **options).cause


@pytest.mark.hub
def test_ports_of_real_layers(tmp_path):
    import torch

    from benchmarks.audit import MINILM, SMOLLM, export, module

    minilm, smollm = ea.load(MINILM, layer=4), ea.load(SMOLLM, layer=17)
    result = ea.equiv(minilm, module(MINILM, 4, torch.bfloat16), max_length=64)
    assert (result.verdict, result.answers) == ("consistent", "bfloat16")
    assert "head 3 is 1.001 times" in ea.equiv(minilm, module(MINILM, 4, scale=1.001), max_length=64).cause
    assert ea.equiv(smollm, export(module(SMOLLM, 17), tmp_path / "layer.onnx"))
    assert "window of 512" in ea.equiv(smollm, module(SMOLLM, 17, window=512)).cause


def test_a_layer_that_merges_its_update_is_left_as_it_was():
    import torch

    class Merging(torch.nn.Linear):
        merged = False

        def train(self, mode=True):
            if self.merged == mode:
                self.weight.data += -0.1 if mode else 0.1
                self.merged = not mode
            return super().train(mode)

    inner = Merging(2, 1, bias=False)
    before, module = inner.weight.detach().clone(), wrapped(inner, lambda x: inner(x.mean(1)))
    assert ea.equiv(ea.Head([[0, 0], [0, 0]], before[0] + 0.1), module, max_length=8)
    assert inner.training and not inner.merged and torch.equal(inner.weight, before)


def test_a_module_from_torch_export_is_a_box():
    import torch

    inner = torch.nn.Linear(2, 1, bias=False)
    free = ({0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO},)
    program = torch.export.export(
        wrapped(inner, lambda x: inner(x.mean(1))), (torch.ones(2, 3, 2),), dynamic_shapes=free
    )
    assert ea.equiv(ea.Head([[0, 0], [0, 0]], inner.weight[0]), program.module(), max_length=8)


def test_a_module_that_ignores_its_padding_mask_is_refused(attention):
    attention.register_forward_pre_hook(
        lambda _, x, more: (x, more | {"key_padding_mask": None}), with_kwargs=True
    )
    with pytest.raises(ea.InputError, match="does not compute"):
        ea.load(attention)
