import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactattn as ea
from tests import reference


def gaussian(dim, rank, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(dim, rank)) @ rng.normal(size=(rank, dim)), rng.normal(size=dim)


@pytest.mark.parametrize("seed", range(5))
def test_the_cross_finds_the_rank_and_is_exact(seed):
    rng = np.random.default_rng(seed)
    data = {
        "K": reference.fractions(rng, 3, 24),
        "Q": reference.fractions(rng, 3, 24),
        "v": reference.fractions(rng, 24),
    }
    result = ea.certify(data, low_rank=True)
    K, Q = (np.array(reference.as_fractions(data[key])) for key in "KQ")
    assert result.status == "exact"
    assert (result.W == K.T @ Q).all()
    assert len(result.to_json()["model"]["K"]) == 3
    assert result.queries <= 24 + 3 * (48 - 3) + 24


@pytest.mark.parametrize(("i", "j"), [(23, 23), (0, 23), (23, 0)])
@pytest.mark.parametrize("answers", ["exact", "float64"])
def test_a_single_far_entry_is_found(i, j, answers):
    W = np.zeros((24, 24))
    W[i, j] = 5
    result = ea.recover({"W": W, "v": [1] * 23 + [0]}, low_rank=True, answers=answers)
    assert abs(result.W - W).max() <= (0 if answers == "exact" else 1e-12)
    assert result.queries <= (3 * 24 + 48 if answers == "exact" else 10 * 24)


@given(
    st.lists(st.sampled_from([0, 0, 0, 1, -1, 2]), min_size=24, max_size=24).filter(lambda x: any(x[16:20]))
)
def test_sparse_matrices_of_any_rank(entries):
    rows = np.array(entries).reshape(6, 4)
    result = ea.certify({"W": rows[:4], "v": rows[4], "u": rows[5]}, low_rank=True)
    assert result.status == "exact"
    assert (rows[:4] == result.W).all()
    assert (result.model.heads[0].u == rows[5]).all()


def test_an_ill_conditioned_cross_is_read_again_more_finely():
    W = [["1e-18", 1, 0], [1, "1e18", 0], [0, 0, "1e-18"]]
    result = ea.certify(
        reference.exact_function({"W": W, "v": [1, 1, 1]}), dim=3, answers="exact", low_rank=True
    )
    assert result.status == "exact"
    assert result.W.tolist() == reference.as_fractions(W)


def test_irrational_low_rank_is_enclosed():
    target = reference.exact_function(
        {"K": [[1, 2, 3]], "Q": [[1, 0, 5]], "v": [1, 0, 1], "scale": "sqrt(2)"}
    )
    result = ea.certify(target, dim=3, answers="exact", low_rank=True)
    assert result.status == "enclosed"
    assert abs(result.W[2, 2] ** 2 - 450) < 43 * result.error_bound < 1e-30


@pytest.mark.parametrize("options", [{}, {"answers": "float64"}, {"method": "nuclear"}])
def test_too_low_a_rank_gives_no_model(options):
    assert ea.recover({"W": np.eye(4), "v": [1, 2, 3, 4]}, rank=2, **options).status == "mismatch"


@pytest.mark.parametrize(("answers", "error"), [("float64", 1e-13), ("float32", 1e-5)])
def test_the_cross_from_floats_with_biases(answers, error):
    W, v = gaussian(32, 3)
    f = reference.numpy_function(W, v, u=v[::-1], c=1, dtype=np.dtype(answers).type)
    result = ea.recover(f, dim=32, answers=answers, low_rank=True, bias=True)
    assert result.status == "estimated"
    assert abs(result.W - W).max() < 10 * error * abs(W).max()
    assert result.queries < 0.7 * 32**2


@pytest.mark.parametrize("rank", [2, None])
def test_nuclear_norm(rank):
    W, v = gaussian(24, 2)
    result = ea.recover(reference.numpy_function(W, v), dim=24, method="nuclear", rank=rank)
    assert result.status == "estimated"
    assert abs(result.W - W).max() < 1e-6
    assert result.queries < 24**2
