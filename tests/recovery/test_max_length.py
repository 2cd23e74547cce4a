"""A cap on the length of validation's inputs."""

import numpy as np
import pytest

import exactattn as ea

HEAD = ea.Head([[0.5, -1], [2, 0.25]], [1, -1.5])


@pytest.mark.parametrize("options", [{}, {"tolerance": 1e-9}, {"family": "one-head"}])
def test_no_input_is_longer(options):
    lengths = []

    def box(X):
        lengths.append(len(X))
        return HEAD(X)

    result = ea.recover(box, dim=2, max_length=4, **options)
    assert result.model or result.values
    assert max(lengths) == 4 and "up to 4 tokens" in " ".join(result.statements)


def test_three_tokens_still_tell_a_pair_from_an_average():
    pair = ea.Model([HEAD, ea.Head(-np.array(HEAD.W), HEAD.v)])
    assert ea.certify(pair, heads=1, max_length=3).status == "mismatch"
    with pytest.raises(ea.InputError, match="max_length"):
        ea.certify(pair, heads=1, max_length=2)
