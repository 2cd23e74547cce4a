"""Each candidate mistake is the edit that it says it is."""

import numpy as np
import pytest

import exactattn as ea
from exactattn.equivalence.explaining.mistakes import mistakes
from tests import bert_edits
from tests.bert_edits import edited, layer_output, tiny_bert, write

BERT = tiny_bert(dim=12, heads=3, layers=1)


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (bert_edits.drop_query_bias, "its query bias left at 0"),
        (bert_edits.leave_out_scale, "scale left out"),
    ],
)
def test_a_candidate_computes_what_the_mistaken_checkpoint_does(tmp_path, edit, change):
    X = np.random.default_rng(0).normal(size=(5, 12))
    wrong = layer_output(*edited(*BERT, 0, edit), 0, X)
    fitting = [m for m in mistakes(ea.load(write(tmp_path, *BERT))) if abs(m.edit()(X) - wrong).max() < 1e-6]
    assert change in fitting[0].change


def test_every_candidate_is_a_model_that_differs():
    rng = np.random.default_rng(0)
    groups = [{"K": rng.normal(size=(4, 6)), "V": rng.normal(size=(4, 6))} for _ in range(2)]
    settings = {"frequencies": [1, 0.2], "qk_eps": 1e-6, "key_gain": [1, 2, 3, 4], "cap": 5, "scale": 0.3}
    settings |= {"offset_bias": [0, 1, 2], "mask": "causal", "window": 3, "query_bias": [1, 0, 0, 2]}
    heads = [
        ea.Head(Q=rng.normal(size=(4, 6)), O=rng.normal(size=(6, 4)), **groups[head // 2], **settings)
        for head in range(4)
    ]
    model = ea.Model(heads, 1, norm="layer", eps=1e-5, gain=rng.normal(size=6), shift=rng.normal(size=6))
    X = rng.normal(size=(8, 6))
    for mistake in mistakes(model):
        port = mistake.edit()
        assert abs(port(X, at=5) - model(X, at=5)).max() > 1e-6, mistake.change
        assert float(port.enclose(X, at=5)[0][0]) == pytest.approx(port(X, at=5)[0])
