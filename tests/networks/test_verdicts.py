"""Faithful boxes are consistent, and faulty ones are different, for the right reason."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.numbers.floating import FORMATS
from tests.networks.ports import DIM, HEADS, PORT, Port, audit, reproduces
from tests.reference import numpy_function

PORTS = st.builds(
    Port,
    mask=st.sampled_from(["causal", "bidirectional"]),
    window=st.sampled_from([None, 3, 10]),
    pairing=st.sampled_from([None, "halves", "adjacent"]),
    cap=st.sampled_from([None, 5.0]),
    norm=st.sampled_from([None, "layer", "rms"]),
    size=st.sampled_from([1, 0.1, 3]),
    seed=st.integers(0, 1000),
    dtype=st.sampled_from(["float32", "float64"]),
)


def on_head(head, factor):
    return tuple(factor if h == head else 1.0 for h in range(HEADS))


@settings(max_examples=4)
@given(PORTS, st.integers(0, HEADS - 1), st.sampled_from(["scales", "gains"]))
def test_a_faithful_port_passes_and_a_fault_of_the_stated_size_shows(port, head, part):
    result = audit(port, port, seed=port.seed)
    assert (result.verdict, result.answers) == ("consistent", port.dtype)
    assert result.resolution < 1e-2
    faulty = port.but(**{part: on_head(head, 1 + 2 * result.resolution)})
    result = audit(faulty, port, seed=port.seed)
    assert result.verdict == "different" and reproduces(result, faulty, port)


@pytest.mark.parametrize(
    ("slip", "cause", "heads"),
    [
        ({"scales": on_head(1, 1.001)}, "the scale of head 1 is 1.001 times", [1]),
        ({"scales": (2,) * HEADS}, "its scale left out", []),
        ({"gains": on_head(2, 0.99)}, "the output of head 2 is 0.99 times", [2]),
        ({"swapped": True}, "its query and key swapped", []),
        ({"window": 17}, "the box has a window of 17 tokens", []),
        ({"mask": "bidirectional"}, "the box lacks the causal mask", []),
        ({"pairing": "adjacent"}, "The rotary pairing differs", []),
        ({"pairing": None}, "no rotary positions", []),
        ({"residual": True}, "adds a residual", []),
    ],
)
def test_each_slip_is_named_and_its_input_reproduces(slip, cause, heads):
    box = PORT.but(**slip)
    result = audit(box)
    assert (result.verdict, result.heads, bool(result)) == ("different", heads, False)
    assert cause in result.cause and reproduces(result, box, PORT)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (Port(window=5), "the box has none, and the reference one of 5"),
        (Port(mask="bidirectional"), "the box has a causal mask"),
        (Port(cap=5.0), "no soft cap"),
        (Port(norm="rms"), "lacks the RMSNorm"),
    ],
)
def test_what_only_the_reference_has_is_named(reference, cause):
    assert cause in audit(PORT, reference).cause


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (lambda X: PORT(X) + np.float32(0.25), "The constant c differs"),
        (lambda X: PORT(X) * np.float32(1 + (np.arange(DIM) == 7)), "differs only in output 7"),
        (lambda X: PORT(X) * np.float32(1 + (len(X) > 20)), "those of up to 8 tokens agree"),
        (lambda X: np.vstack([PORT(X)[:-1] / 2, PORT(X)[-1:]]), "at the last it agrees, so look at the mask"),
        (lambda X: PORT(X).astype(float), "Rounding in float32 would explain it"),
    ],
)
def test_other_faults_are_located(box, cause):
    result = audit(box)
    assert result.verdict == "different" and cause in result.cause


def test_two_slips_at_once_are_not_named_as_one():
    result = audit(PORT.but(swapped=True, scales=on_head(0, 1.5)))
    assert result.cause.startswith("The box differs from two keys on")


def test_a_box_of_last_tokens_does_not_show_its_mask_and_the_report_says_so():
    result = audit(lambda X: PORT.but(mask="bidirectional")(X)[-1])
    assert result and "Not tested: the causal mask" in repr(result)
    assert "every token, which tests the causal mask" in repr(audit(PORT))
    assert audit(lambda X: PORT.but(window=17)(X)[-1]).verdict == "different"


@pytest.mark.parametrize(
    ("reference", "warning"), [(Port(mask=None), "states no mask"), (Port(window=30), "window of 30")]
)
def test_a_pass_warns_of_what_it_could_not_test(reference, warning):
    with pytest.warns(UserWarning, match=warning):
        ea.assert_equivalent(reference.model, PORT, max_length=24)


@pytest.mark.filterwarnings("error")
def test_assert_equivalent_is_silent_or_raises_with_the_cause():
    ea.assert_equivalent(PORT.model, PORT.but(residual=True), residual=True, max_length=8)
    with pytest.raises(AssertionError, match="different: The masks differ"):
        ea.assert_equivalent(PORT.model, PORT.but(mask="bidirectional"), max_length=8)


def test_a_16_bit_box_passes_coarsely():
    def box(X):
        return FORMATS["bfloat16"].round(PORT(X).astype(float))

    assert audit(box).verdict == "different"
    with pytest.warns(UserWarning, match="In bfloat16 the audit is coarse"):
        ea.assert_equivalent(PORT.model, box, answers="bfloat16", max_length=24)


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_probes_are_sized_so_that_even_or_saturated_heads_show_their_scores(size):
    rng = np.random.default_rng(0)
    W, v = size * rng.normal(size=(4, 4)), rng.normal(size=4)
    options = {"answers": "float32", "max_length": 8}
    assert ea.equiv(ea.Head(W, v), numpy_function(W, v, dtype=np.float32), **options)
    assert "is 1.001 times" in ea.equiv(ea.Head(W, v), numpy_function(1.001 * W, v), **options).cause


@pytest.mark.parametrize(
    "reference",
    [Port(cap=5.0).model, ea.Model([ea.Head(np.eye(4) / 2, np.ones(4))], norm="rms", eps=1)],
    ids=["cap", "norm"],
)
def test_probes_stay_moderate_for_heads_that_never_saturate(reference):
    def box(X):
        assert abs(X).max() < 1e3
        return reference(X)

    assert ea.equiv(reference, box, max_length=24)


def test_heads_that_rounding_hides_are_not_passed():
    W, v = np.eye(2), np.full(2, 1e-12)
    box = numpy_function(-W, v, c=1, dtype=np.float32)
    result = ea.equiv(ea.Model([ea.Head(W, v)], 1), box, answers="float32", max_length=8)
    assert result.verdict == "undecided" and "hides what the heads do" in result.cause


@pytest.mark.parametrize(
    "reference",
    [
        ea.Head([[1, 2], [0, 1]], [1, -1], mask="cross"),
        ea.Head(K=np.eye(2), Q=[[1, 2], [0, 1]], v=[1, -1], qk_eps=0.1, offset_bias=[1, 0, 2]),
        ea.Transformer([[1, 2], [0, 1]], [[1, -1], [2, 1]], [1, 2]),
    ],
)
def test_other_kinds_of_reference_agree_with_their_own_evaluation(reference):
    assert ea.equiv(reference, lambda X: reference(X), max_length=8)
    assert ea.equiv(reference, lambda X: reference(1.001 * X), max_length=8).verdict == "different"


@pytest.mark.parametrize("large", ["key_bias", "c"])
def test_a_box_may_start_each_sum_from_its_bias(large):
    """As onnxruntime and plain loops do. Each addition is then rounded at the size of the bias."""
    rng, dim = np.random.default_rng(1), 1024
    K, Q, v = rng.normal(scale=dim**-0.5, size=(3, 2, dim)).astype("float32")
    biases = {
        name: np.float32([1, -1]) * (40 if name == large else 0) for name in ("key_bias", "query_bias", "c")
    }

    def linear(X, weight, bias):
        terms = X[:, None] * weight
        terms[..., 0] += bias
        return terms.cumsum(axis=-1)[..., -1]

    def box(X):
        scores = linear(X, K, biases["key_bias"]) @ linear(X[-1:], Q, biases["query_bias"])[0]
        weights = np.exp(scores - scores.max())
        return linear((weights / weights.sum() @ X)[None], v, biases["c"])

    head = ea.Head(
        K=K, Q=Q, v=v.T, key_bias=biases["key_bias"], query_bias=biases["query_bias"], frequencies=[0]
    )
    assert (
        ea.equiv(ea.Model([head], biases["c"]), box, answers="float32", max_length=8).verdict == "consistent"
    )
