"""Coq on the certificates of Transformers and from labels."""

import re

import pytest

from exactattn import Undecided
from exactattn.verification.coq.proving import prove_source, source_of
from tests.checker.reductions import FORGERIES, RUNS, certificate, encoded, forged
from tests.verification.test_coq import coq_verdicts

pytestmark = pytest.mark.coq


def test_coq_alone_tells_the_true_from_the_forged(tmp_path):
    certificates = [*map(certificate, RUNS), *(forged(*each) for each in FORGERIES)]
    assert coq_verdicts(certificates, tmp_path) == [True] * len(RUNS) + [False] * len(FORGERIES)


@pytest.mark.parametrize(
    ("name", "pattern", "instead"),
    [
        ("labels", r"(label \[.*\]) false", r"\1 true"),
        ("transformer", r"length \(kinks t\) <= 3", "length (kinks t) <= 4"),
    ],
)
def test_coq_refuses_a_changed_statement(name, pattern, instead):
    source, count = re.subn(pattern, instead, source_of(encoded(certificate(name)), None), count=1)
    with pytest.raises(Undecided, match="Coq did not prove"):
        prove_source(source)
    assert count == 1
