"""A certificate about a family: tied to the user's own, and proved in Coq."""

import re

import pytest
import sympy

import exactattn as ea
from exactattn.families import FAMILIES, mix, scores_of, softmax
from exactattn.verification.coq.proving import prove_source, source_of
from tests.checker import members
from tests.checker.families import FORGERIES, certificate, encoded, forged

a, b = sympy.symbols("a b")


def test_check_shows_the_formula_and_ties_it_to_a_family():
    data = encoded(certificate("one-head"))
    assert "exp(" in repr(ea.check(data)) and ea.check(data, family="one-head")
    assert "wherever" in repr(
        ea.check(data, family=lambda X: mix(X, softmax(scores_of(X) + sympy.ones(X.rows, 1))))
    )
    assert "parameters" in repr(ea.check(data, family="temperature"))
    assert ea.check(data, family="sigmoid").status == "rejected"
    with pytest.raises(ea.InputError, match="family"):
        ea.check(data, against={"W": [[1]], "v": [1]})
    with pytest.raises(ea.InputError, match="about a family"):
        ea.check(ea.certify(dim=1).certificate, family="one-head")


def test_a_difference_too_fine_to_see_is_not_confirmed():
    data = ea.identify(lambda X: a * X[0], 1, length=1).certificate
    with pytest.raises(ea.Undecided):
        ea.check(data, family=lambda X: a * X[0] + X[0] ** 2 / 10**200)


def test_coq_refuses_by_name_what_it_lacks():
    with pytest.raises(ea.InputError, match="erf"):
        ea.check(ea.identify(lambda X: sympy.erf(a * X[0]), 1, length=1).certificate, coq=True)


@pytest.mark.coq
@pytest.mark.parametrize("name", ["stacked", "factors", "rotary", "relu-transformer"])
def test_coq_proves_a_built_in(name):
    assert ea.check(ea.identify(FAMILIES[name], 2, length=2).certificate, coq=True).coq == "proved"


@pytest.mark.coq
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (lambda x: sympy.exp(a) * b * x, {"length": 1}),
        (
            lambda x: abs(a * x) + sympy.sin(b * x) / sympy.sqrt(32) + sympy.cos(b) * sympy.log(b**2),
            {"length": 1},
        ),
        (lambda x: sympy.exp(a * x + b * x**2), {"queries": [[[1]]]}),
    ],
)
def test_coq_proves_a_family_of_ones_own(formula, options):
    assert ea.check(ea.identify(lambda X: formula(X[0]), 1, **options).certificate, coq=True).coq == "proved"


@pytest.mark.coq
@pytest.mark.parametrize(("name", "edit"), FORGERIES)
def test_coq_alone_refuses_a_false_claim(name, edit):
    with pytest.raises(ea.Undecided, match="Coq did not prove"):
        prove_source(source_of(forged(name, edit), None))


@pytest.mark.coq
@pytest.mark.parametrize("name", ["temperature", "one-head"])
def test_coq_alone_proves_what_the_forgeries_were_made_from(name):
    assert "Coq proves" in prove_source(source_of(encoded(certificate(name)), None))


def test_a_witness_outside_the_familys_domain_is_not_confirmed():
    data = ea.identify(lambda X: a * b * X[0], 1, length=1, of={"a": -1, "b": 1}).certificate
    with pytest.raises(ea.Undecided, match="not shown of the family"):
        ea.check(data, family=lambda X: b * X[0] * a ** (X[0] + 1) / a ** X[0])


@pytest.mark.coq
def test_coq_is_credited_with_the_first_witness_alone():
    def family(X):  # the weights add up to 1, so the two biases trade off
        weights = softmax(scores_of(X))
        return sum(weights[i] * (X[i, 0] + a) for i in range(X.rows)) + b

    said = ea.check(ea.identify(family, 2, length=2).certificate, coq=True).statements
    assert "Coq proves that the first two members" in said[-2] and said[-1].startswith("Not in Coq: All else")


def test_a_member_is_tied_to_its_family_and_its_target():
    head = {"W": [["1/2"]], "v": [3]}
    proof = ea.certify(head, family="temperature", fix=["T=2"], length=2).certificate
    assert "'T' fixed" in repr(ea.check(proof, family="temperature", against=head))
    assert not ea.check(proof, family="one-head")
    assert not ea.check(proof, against={"W": [["1/3"]], "v": [3]})
    mislabelled = bytes(proof).replace(b'"T": "2"', b'"T": "1"')
    assert ea.check(mislabelled) and not ea.check(mislabelled, family="temperature")


@pytest.mark.coq
def test_coq_proves_two_stacked_layers():
    assert ea.check(ea.certify(family="stacked", dim=2).certificate, coq=True).coq == "proved"


@pytest.mark.coq
def test_coq_alone_proves_the_members_and_refuses_each_forgery():
    """In one file, since Coq takes longer to start than to check them."""
    true = [source_of(encoded(members.certificate(name)), None) for name in members.FAMILIES]
    false = [source_of(members.forged(name, edit), None) for name, edit in members.FORGERIES]
    modules = [
        f"Module M{k}.\n{re.sub(r'^(From|Print) .*', '', source, flags=re.M)}End M{k}.\n"
        for k, source in enumerate(
            true + [source.replace("\nQed.", "\nFail Qed.\nAbort.") for source in false]
        )
    ]
    header, footer = (
        "From ExactAttn Require Import Certified.Members.\n",
        "Print Assumptions M0.certificate.\n",
    )
    assert prove_source(header + "".join(modules) + footer)
