"""Loaded layers against torch and transformers themselves."""

import copy

import numpy as np
import pytest

import exactattn as ea
from exactattn.models.evaluate import float_evaluator

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def randomised(torch, module):
    """Fresh modules have zero biases, which would hide a mistake."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return module


def outputs(model, X):
    return np.array([float_evaluator(model.output(k))(X[None])[0] for k in range(model.outputs)])


@pytest.mark.parametrize("bias", [True, False])
def test_a_live_layer_matches_its_own_outputs(torch, bias):
    layer = randomised(torch, torch.nn.MultiheadAttention(6, 2, bias=bias)).double()
    X = torch.randn(5, 6).double()
    assert abs(outputs(ea.load(layer), X.numpy()) - layer(X, X, X)[0][-1].detach().numpy()).max() < 1e-12


@pytest.mark.parametrize("feature", ["add_zero_attn", "add_bias_kv", "kdim"])
def test_inexpressible_modules_are_refused(torch, feature):
    with pytest.raises(ea.InputError, match=feature):
        ea.load(torch.nn.MultiheadAttention(4, 2, **{feature: 3}))


def test_assert_equivalent_passes_a_cast_and_fails_a_bug(torch):
    layer = randomised(torch, torch.nn.MultiheadAttention(6, 2))
    ea.assert_equivalent(layer, copy.deepcopy(layer).bfloat16())
    broken = copy.deepcopy(layer)
    broken.in_proj_weight.data[:6] *= 2
    with pytest.raises(AssertionError, match="2 times larger"):
        ea.assert_equivalent(layer, broken)


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-10), ("float32", 1e-3), ("bfloat16", 0.5)])
def test_a_running_module_is_recovered_and_left_as_it_was(torch, dtype, error):
    layer = randomised(torch, torch.nn.MultiheadAttention(6, 1, dropout=0.5)).to(getattr(torch, dtype))
    result = ea.recover(layer, output=2, bias=True, scale="1/sqrt(6)")
    W = ea.load(layer).heads[0].W.astype(float)
    assert abs(result.W - W).max() < error * abs(W).max()
    assert layer.training


def scaled_output(factor):
    return lambda module, inputs, result: (factor * result[0], result[1])


def add_window(torch, layer):
    forward = layer.forward

    def windowed(q, k, v, **options):
        places = torch.arange(len(q))
        return forward(q, k, v, attn_mask=abs(places[:, None] - places) > 256, **options)

    layer.forward = windowed


def make_stale(torch, layer):
    from torch.nn.utils import prune

    prune.identity(layer, "in_proj_weight")
    layer.in_proj_weight_mask[0] = 0  # as loading a pruned state does


FAULTS = {
    "forward hook": lambda _, layer: layer.register_forward_hook(scaled_output(1.002)),
    "pre-hook": lambda _, layer: layer.register_forward_pre_hook(lambda _, x: (x[0] * 1.01, *x[1:])),
    "replaced forward": add_window,
    "pruning": make_stale,
    "head_dim": lambda _, layer: setattr(layer, "head_dim", 2),
}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_module_that_does_not_compute_its_weights_is_refused(torch, fault, dtype):
    plain = randomised(torch, torch.nn.MultiheadAttention(8, 2)).to(getattr(torch, dtype))
    faulty = copy.deepcopy(plain)
    FAULTS[fault](torch, faulty)
    for _ in range(2):  # the first try must not mend the module
        with pytest.raises(ea.InputError, match=fault):
            ea.equiv(plain, faulty)


def test_global_hooks_and_patches_are_refused(torch, monkeypatch):
    kind = torch.nn.MultiheadAttention
    layer, forward = randomised(torch, kind(8, 2)), kind.forward
    hook = torch.nn.modules.module.register_module_forward_hook(scaled_output(2))
    with hook, pytest.raises(ea.InputError, match="global hook"):
        ea.load(layer)
    monkeypatch.setattr(kind, "forward", lambda *x, **options: forward(*x[:3], -x[3], **options))
    with pytest.raises(ea.InputError, match="a patch"):
        ea.load(layer)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    ("dim", "heads", "std"), [(1, 1, 1), (8, 2, 1e-4), (8, 8, 300), (32, 4, 0.3), (4, 2, 0)]
)
def test_a_faithful_module_passes_and_is_left_as_it_was(torch, dtype, dim, heads, std):
    layer = torch.nn.MultiheadAttention(dim, heads, dropout=0.5, batch_first=dim > 4).to(
        getattr(torch, dtype)
    )
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=std)
    layer.register_buffer("calls", torch.zeros((), dtype=torch.int64))
    layer.register_forward_hook(lambda module, *_: (module.calls.add_(1), torch.rand(1), None)[-1])
    layer.out_proj.eval()
    state, generator = copy.deepcopy(layer.state_dict()), torch.get_rng_state()
    result = ea.equiv(layer, layer)
    assert result.verdict == "equal"
    assert "tested, not proved" in result.to_json()["module_tests"][0]
    assert (layer.training, layer.out_proj.training) == (True, False)
    assert torch.equal(generator, torch.get_rng_state())
    assert all(torch.equal(state[name], tensor) for name, tensor in layer.state_dict().items())


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_parametrization_is_read_as_it_runs(torch, dtype):
    layer = randomised(torch, torch.nn.MultiheadAttention(8, 2)).to(getattr(torch, dtype))
    plain = copy.deepcopy(layer)
    torch.nn.utils.parametrizations.spectral_norm(layer, "in_proj_weight")
    assert ea.equiv(layer, layer).verdict == "equal"
    assert ea.equiv(plain, layer).verdict == "different"
    torch.nn.utils.parametrize.register_parametrization(plain, "in_proj_weight", torch.nn.Identity())
    plain.parametrizations.in_proj_weight[0].forward = lambda weight: weight + torch.randn_like(weight)
    with pytest.raises(ea.InputError, match="parametrization"):
        ea.load(plain)


def test_a_differing_batch_first_is_mentioned(torch):
    layer = torch.nn.MultiheadAttention(4, 2)
    other = copy.deepcopy(layer)
    assert "batch_first" not in repr(ea.equiv(layer, other))
    other.batch_first = True
    assert "batch_first" in repr(ea.equiv(ea.load(layer), other))
    with pytest.raises(AssertionError, match="batch_first"):
        ea.assert_equivalent(layer, other)


def test_a_module_with_only_buffers_gets_their_dtype(torch):
    class Box(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("W", torch.tensor([[1.0, 0.5], [-1.0, 2.0]]))

        def forward(self, X):
            return ((X @ self.W @ X[:, -1, :, None]).softmax(dim=1) * X).sum(dim=(1, 2))

    assert abs(ea.recover(Box(), dim=2).W - Box().W.numpy()).max() < 1e-3


@pytest.mark.parametrize("use", [ea.load, ea.recover])
def test_a_module_on_the_meta_device_gets_a_short_error(torch, use):
    with pytest.raises(ea.InputError, match="meta device"):
        use(torch.nn.MultiheadAttention(4, 1, device="meta"))


@pytest.mark.parametrize(
    ("dtype", "key_bias", "finding"),
    [("bfloat16", 1e7, "forward hook"), ("float32", 1e7, "forward hook"), ("float64", 1e16, "forward hook")],
)
def test_rounding_hides_no_hook(torch, dtype, key_bias, finding):
    layer = torch.nn.MultiheadAttention(8, 2).to(getattr(torch, dtype))
    layer.in_proj_bias.data[8:16] = key_bias
    layer.register_forward_hook(lambda _module, _inputs, outputs: (1.3 * outputs[0], outputs[1]))
    with pytest.raises(ea.InputError, match=finding):
        ea.load(layer)


def test_a_module_whose_scores_are_lost_to_rounding_is_not_believed(torch):
    layer = torch.nn.MultiheadAttention(8, 2).double()
    layer.in_proj_bias.data[8:16] = 1e16
    with pytest.raises(ea.InputError, match="tests nothing"):
        ea.load(layer)


def test_a_coarse_test_of_a_module_is_a_warning(torch):
    layer = torch.nn.MultiheadAttention(8, 2).bfloat16()
    torch.nn.utils.parametrizations.weight_norm(layer.out_proj)
    with pytest.warns(UserWarning, match="would have shown"):
        ea.assert_equivalent(layer, layer)
