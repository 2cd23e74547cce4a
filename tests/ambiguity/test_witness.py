import ast
import inspect
import re
import subprocess
import sys

import numpy as np
import pytest

import exactattn as ea
from exactattn.ambiguity import smt
from exactattn.keywords import as_flags
from tests import reference

W = [[1, 2], [0, -1]]
SHARED = {
    "heads": [{"W": W, "v": [1, "1/2"], "u": [1, 0], "scale": "1/sqrt(8)"}] * 2 + [{"W": W, "v": [3, 1]}],
    "c": 2,
}
OPPOSITE = {"heads": [{"W": W, "v": [1, 1]}, {"W": [[-1, -2], [0, 1]], "v": [1, 1]}]}
GENERIC = {"heads": [{"W": W, "v": [1, 2]}, {"W": [[1, 0], [0, 1]], "v": [2, 1]}]}
REQUESTS = [
    {"dim": 1, "heads": 2},
    {"dim": 8, "heads": 4},
    {"dim": 1, "heads": 2, "max_entry": 1},
    {"dim": 3, "heads": 3, "rank": 1, "max_entry": 2},
    {"dim": 3, "heads": 4, "length": 2, "distinct": True, "rank": 1},
    {"dim": 1, "heads": 3, "length": 2, "distinct": True, "max_entry": 1},
    {"dim": 2, "heads": 1, "length": 1},
    {"dim": 2, "heads": 2, "length": 5},
    {"of": SHARED},
    {"of": {"heads": [{"K": [[1, 2]], "Q": [[0, 1]], "v": [[1, 2], [3, 4]]}] * 2}},
    {"of": OPPOSITE, "length": 2, "distinct": True},
    *({"dim": 3, "heads": 3, "kind": kind} for kind in ("permutation", "silent", "cancelling", "factors")),
]


def gap(pair, X):
    data = pair.to_json()
    return abs(reference.output(data["left"], X) - reference.output(data["right"], X))


def rows(model):
    return [(head.W.tolist(), head.v.tolist()) for head in model.heads]


@pytest.mark.parametrize("options", REQUESTS, ids=str)
def test_witnesses_agree_numerically_and_meet_their_options(options):
    pairs, rng = ea.witnesses(3, **options), np.random.default_rng(0)
    assert (
        len({str(sorted(map(str, (pair.to_json()["left"], pair.to_json()["right"])))) for pair in pairs}) == 3
    )
    for pair in pairs:
        assert ea.check(pair.certificate)
        for length in range(1, (pair.length or 5) + 1):
            assert gap(pair, rng.normal(size=(length, pair.left.dim)).tolist()) < 1e-100
        assert pair.input is None if pair.length is None else gap(pair, pair.input) > 1e-3
        assert len(pair.left.heads) == len(pair.right.heads) == options.get("heads", len(pair.left.heads))
        for head in pair.left.heads + pair.right.heads:
            assert head.W.any()
            assert head.v.any() or options.get("kind") == "silent"
            assert max(abs(head.W).max(), abs(head.v).max()) <= options.get("max_entry", 20)
            assert np.linalg.matrix_rank(head.W.astype(float)) <= options.get("rank", 8)
        same_heads = sorted(rows(pair.left)) == sorted(rows(pair.right))
        assert same_heads == (options.get("kind") in ("permutation", "factors"))
        if "of" in options:
            assert rows(pair.left) == rows(ea.load(options["of"]))


def test_the_kinds_are_what_they_say():
    assert all(ea.canonical(pair.left).heads[0].v.any() for pair in ea.witnesses(5, 1, 2))
    assert not all(head.v.any() for head in ea.witness(3, 2, kind="silent").right.heads)
    assert len(ea.canonical(ea.witness(3, 4, kind="cancelling").right).heads) <= 2
    pair = ea.witness(3, 1, kind="factors")
    data = pair.to_json()
    assert "K = [" in repr(pair)
    assert data["left"]["heads"][0]["K"] != data["right"]["heads"][0]["K"]


def test_seeds_repeat_and_vary():
    first, again, other = (bytes(ea.witness(3, 2, seed=seed).certificate) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"distinct": True}, "Proposition 7.1"),
        ({"distinct": True, "length": 3}, "Proposition 7.1"),
        ({"heads": 1}, "Theorem 4.1"),
        ({"heads": 1, "length": 2}, "Theorem 4.1"),
        ({"of": GENERIC}, "Proposition 7.1"),
        ({"of": GENERIC, "length": 2}, "z3 shows"),
        ({"of": SHARED, "rank": 1}, "z3 shows"),
        ({"of": SHARED, "distinct": True}, "given model"),
    ],
)
def test_no_witness_comes_with_its_reason(options, reason):
    with pytest.raises(ea.NoWitness, match=reason):
        ea.witness(**options)


def test_a_misspelt_keyword_blames_the_function_called():
    with pytest.raises(TypeError, match=r"^witness\(\) got an unexpected keyword argument 'dimm'"):
        ea.witness(dimm=2)


def test_witness_takes_the_options_of_witnesses():
    one, many = (list(inspect.signature(f).parameters.values()) for f in (ea.witness, ea.witnesses))
    assert one == many[1:]


@pytest.mark.parametrize("name", [name for name in inspect.signature(ea.witness).parameters if name != "of"])
def test_every_option_is_read_and_named_as_a_keyword(name):
    with pytest.raises(ea.InputError, match=f"`{name}`"):
        ea.witness(**{name: "nonsense"})


def test_advice_is_in_the_terms_of_the_caller():
    with pytest.raises(ea.NoWitness, match="Try `length=2`, or `kind='permutation'`"):
        ea.witness(distinct=True)
    with as_flags(), pytest.raises(ea.NoWitness, match="Try --length 2, or --kind permutation"):
        ea.witness(distinct=True)


def test_running_out_of_time_is_not_a_no():
    with pytest.raises(ea.Undecided, match="ran out of time"):
        ea.witness(8, 4, timeout="1e-9")


def test_the_smt_proof_refuses_false_claims():
    opposite, uniform = ea.load(OPPOSITE), ea.load({"W": [[0, 0], [0, 0]], "v": [2, 2]})
    assert smt.solve(smt.agreement_query(opposite, uniform, 2)) == "unsat"
    assert smt.solve(smt.agreement_query(opposite, uniform, 3)) != "unsat"
    assert smt.solve(smt.agreement_query(opposite, ea.load(GENERIC), 1)) != "unsat"


CVC5 = """
import cvc5, sys
solver = cvc5.Solver(cvc5.TermManager())
parser = cvc5.InputParser(solver)
parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, sys.stdin.read(), "witness")
while not (command := parser.nextCommand()).isNull():
    print(command.invoke(solver, parser.getSymbolManager()), end="")
"""


@pytest.mark.cvc5
@pytest.mark.parametrize("options", REQUESTS, ids=str)
def test_a_second_solver_confirms_the_proof(options):
    text = ea.witness(**options).smtlib
    assert (
        subprocess.check_output([sys.executable, "-c", CVC5], input=text, text=True, timeout=60) == "unsat\n"
    )


@pytest.mark.parametrize(
    "options",
    [
        {"of": {"W": [[0, 0], [0, 0]], "v": [2, 6]}, "length": 2},
        {"of": {"W": [[1]], "v": [0]}, "length": 2},
        {"of": {"K": [[1, 2]], "Q": [[3, 1]], "v": [2, 6]}},
        {"of": GENERIC},
        {"of": GENERIC, "twin_heads": 1},
        {"of": {"W": W, "v": [1, 2]}, "length": 2},
        {"orthogonal": True},
        {"heads": 1, "length": 2},
        {"heads": 1, "distinct": True},
        {"heads": 3, "distinct": True},
    ],
)
def test_each_piece_of_advice_leads_to_a_witness(options):
    with pytest.raises(ea.NoWitness) as refusal:
        ea.witness(**options)
    for advice in str(refusal.value).partition("Try ")[2].split(", or "):
        changes = {name: ast.literal_eval(x) for name, x in re.findall(r"`(\w+)=(.*?)`", advice)}
        changes |= dict.fromkeys(re.findall(r"without `(\w+)`", advice))
        assert ea.check(ea.witness(**options | changes).certificate)


def test_nothing_is_drawn_once_time_has_run_out(monkeypatch):
    monkeypatch.setattr("exactattn.ambiguity.labels.draw", lambda *_: pytest.fail("the deadline was ignored"))
    with pytest.raises(ea.Undecided, match="ran out of time"):
        ea.witness(512, 64, timeout="1e-9")


def test_a_masked_model_has_a_twin_at_its_last_token():
    found = ea.witness(of=ea.Head(W=[[1, 0], [0, 2]], v=[1, 0], mask="causal"), length=2, twin_heads=2)
    assert ea.check(found.certificate)


def test_the_seed_chooses_among_the_factors_of_a_given_model():
    given = {"K": [[1, 2], [0, 1]], "Q": [[3, 1], [1, 1]], "v": [2, 6]}
    assert len({bytes(ea.witness(of=given, kind="factors", seed=seed).certificate) for seed in range(6)}) > 1
