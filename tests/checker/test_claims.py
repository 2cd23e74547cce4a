"""`establish` returns what was proved, as data."""

from dataclasses import replace
from fractions import Fraction

import pytest

from exactattn.checker import Rejected, establish, kernel
from exactattn.checker.certificates import Assumptions, Plan
from exactattn.checker.claims import Agreement, Difference, Enclosed, Exact, Witness
from exactattn.checker.failures import recovery as failures
from exactattn.checker.models import Entry
from exactattn.checker.parsing import parse
from exactattn.checker.work import Work
from tests.checker.helpers import encode, flat, pair, sample


def test_a_recovery_holds_its_model_assumptions_and_bounds():
    claim = {"status": "exact", "radius": "1/26", "max_denominator": "5.05"}
    exact = establish(encode(flat(("0.4999", "0.5001"), claim=claim)))
    assert isinstance(exact, Exact) and exact.max_denominator == 5
    enclosure = exact.enclosure
    assert (enclosure.radius, enclosure.assumptions) == (
        Fraction(1, 26),
        Assumptions(False, None, max_heads=1),
    )
    [head] = enclosure.model.heads
    assert (head.W, head.v) == ((((0,),),), (((1,),),))
    assert [query.input for query in enclosure.transcript] == [({0: 1},), ({0: 2}, {0: 1})]
    assert isinstance(establish(encode(flat())), Enclosed)
    with pytest.raises(Rejected, match="give only"):
        establish(encode(flat(claim=claim)))


def test_a_pair_holds_its_lengths():
    equal, witness = (establish(encode(sample(name))) for name in ("equal", "witness-length-2"))
    assert isinstance(equal, Agreement) and equal.length is None
    assert isinstance(witness, Witness) and witness.agreement.length == 2
    assert len(witness.separation.input) == 3


@pytest.mark.parametrize("shortest", [False, True])
def test_a_difference_holds_only_what_was_claimed(shortest):
    certificate = pair({"W": [[0]], "v": [1]}, {"W": [[1]], "v": [1]}) | {
        "claim": {"verdict": "different", "shortest": shortest},
        "separation": {"input": [{}, {"0": 1}], "output": 0, "left": [0.49, 0.51], "right": [0.73, 0.74]},
    }
    claim = establish(encode(certificate))
    assert isinstance(claim, Difference) and claim.separation.gap == Fraction("0.22")
    left, right = claim.separation.left, claim.separation.right
    assert claim.on_shorter_inputs == (Agreement(left, right, 1) if shortest else None)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"assumptions": Assumptions(False, None, max_heads=1)}, failures.BiasNotAssumed),
        ({"assumptions": Assumptions(True, 1, max_heads=1)}, failures.RankNotShown),
        ({"plan": Plan(0, (1, 1))}, failures.SignAtPivot),
        ({"transcript": ()}, failures.Unbounded),
    ],
)
def test_the_kernel_checks_its_own_hypotheses(changes, expected):
    certificate = parse(encode(sample("exact")), Work(0))
    with pytest.raises(expected):
        kernel.check(replace(certificate, evidence=replace(certificate.evidence, **changes)), Work(0))


def test_a_failure_is_data():
    with pytest.raises(failures.Unbounded) as refusal:
        kernel.check(parse(encode(flat(("1/2", 1))), Work(0)), Work(0))
    assert refusal.value.entry == Entry("W", (0, 0))
    assert str(refusal.value).startswith("W[0][0]: no query pins it down")
