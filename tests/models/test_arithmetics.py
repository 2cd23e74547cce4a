"""Attention is written once, so every arithmetic must give the outputs of an independent definition."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.models import attention
from exactattn.models.masks import Layout
from exactattn.numbers.arithmetics import Arithmetic, Balls, Rounded
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.symbols import Symbols
from tests import reference


@pytest.mark.parametrize(
    ("make", "error"),
    [(Arithmetic, 1e-12), (Balls, 1e-12), (Symbols, 1e-12), (lambda: Rounded(FORMATS["float32"]), 1e-3)],
)
@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_each_arithmetic_follows_the_definition(make, error, seed):
    rng = np.random.default_rng(seed)
    data = {
        name: reference.fractions(rng, *shape) for name, shape in {"W": (2, 2), "v": (2,), "u": (2,)}.items()
    }
    data |= {"scale": "1/sqrt(2)"}
    X, arithmetic = [[Fraction(int(x), 4) for x in row] for row in rng.integers(-4, 5, (3, 2))], make()
    tokens = arithmetic.array(np.array([X]))
    found = attention.outputs(ea.load(data).formula, arithmetic, tokens, tokens[:, -1:], Layout.of(3, [2]))
    assert float(found.item()) == pytest.approx(float(reference.output(data, X)), rel=error, abs=error)
