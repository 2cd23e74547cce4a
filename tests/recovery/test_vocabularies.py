"""One head from the rows of a table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.models.random import random_model
from tests.checker.designs import HEAD, TABLE, TIED


def box_over(model, table):
    """It takes row numbers, so it can be asked nothing else."""
    return lambda rows, bits: model.enclose([table[k] for k in rows], bits + 8)[0]


def same_head(result, model):
    return result.status == "exact" and ea.equiv(result.model, model).status == "equal"


@pytest.mark.parametrize("ties", [False, True])
def test_a_random_table_takes_one_query_for_each_parameter(ties):
    table = np.random.default_rng(0).integers(-4, 5, (30, 8)) / 4
    model = random_model(8)
    if ties:
        model = ea.Model([ea.Head(model.heads[0].W, [1] + [0] * 7)])
        table[3:, 0] = 1
    result = ea.certify(box_over(model, table.tolist()), vocabulary=table, answers="exact")
    assert same_head(result, model) and result.queries - result.validation_queries <= 8 * 8 + 8


@settings(max_examples=12)
@given(st.lists(st.tuples(*[st.integers(-1, 2)] * 3), min_size=2, max_size=6, unique=True), st.booleans())
def test_any_table_gives_the_head_or_two_that_agree_on_it(table, bias):
    model = random_model(3, bias=bias)
    result = ea.certify(model, vocabulary=table)
    if result.status == "exact":
        assert same_head(result, model)
        return
    X = np.array([*table, table[0]], dtype=float)
    left, right = result.witness.values()
    assert result.status == "not-identifiable" and ea.check(result.certificate, vocabulary=table)
    assert float(left(X)) == pytest.approx(float(model(X))) == float(right(X))


def test_tokens_of_one_value_get_a_third_token():
    assert same_head(ea.certify(TIED, vocabulary=[*np.eye(3), [1, 1, 1]]), TIED)


def test_behind_a_layer_norm_W_is_found_up_to_the_normal():
    rng = np.random.default_rng(1)
    raw, head = rng.normal(size=(30, 4)), ea.Head(rng.normal(size=(4, 4)) / 2, rng.normal(size=4))
    table = (raw - raw.mean(1, keepdims=True)) / raw.std(1, keepdims=True) * [1, 2, 0.5, 3] + [0.1, 0, 0.3, 1]
    result = ea.certify(head, vocabulary=table, tolerance="1e-10")
    assert result.status == "not-identifiable" and ea.check(result.certificate)
    error = np.array(result.W, dtype=float) - head.W
    assert abs((table - table[0]) @ error @ table.T).max() < 1e-5 < abs(error).max()


def test_float_answers_are_estimated_and_a_tolerance_is_honoured():
    rng = np.random.default_rng(2)
    table, head = rng.normal(size=(40, 4)), ea.Head(rng.normal(size=(4, 4)) / 4, rng.normal(size=4))
    rough = ea.recover(head, vocabulary=table, answers="float32")
    assert rough.status == "estimated" and abs(rough.W - head.W).max() < 1e-4
    proved = ea.certify(lambda rows: head(table[rows]), vocabulary=table, tolerance="1e-9")
    assert abs(np.array(proved.W, dtype=float) - head.W).max() <= proved.error_bound < 1e-5


def test_two_heads_are_not_taken_for_one():
    assert ea.certify(random_model(2, heads=2), vocabulary=TABLE, heads=1).status == "mismatch"


def test_a_journal_resumes_and_serves_as_a_transcript(tmp_path):
    box, journal = box_over(ea.load(HEAD), TABLE), tmp_path / "run.sqlite"
    options = {"vocabulary": TABLE, "answers": "exact", "journal": journal}
    assert ea.certify(box, max_queries=4, **options).status == "undecided"
    resumed = ea.certify(box, **options)
    assert same_head(resumed, HEAD) and resumed.replayed_queries
    assert same_head(ea.certify(transcript=journal, vocabulary=TABLE), HEAD)
    with pytest.raises(ea.InputError, match="vocabulary"):
        ea.certify(box, **options | {"vocabulary": TABLE[::-1]})


@pytest.mark.slow
def test_the_command_writes_a_witness_and_exits_with_1(cli, tmp_path):
    (tmp_path / "table.csv").write_text("1,0\n0,1\n")
    cli("certify", "--dim", "2", "--vocabulary", "table.csv", "-o", "c.json", code=1)
    assert "accepted" in cli("check", "c.json", "--vocabulary", "table.csv").stdout


def test_answers_that_are_points_serve_too():
    head = {"W": [[0, 0], [0, 0]], "v": [1, -2]}
    assert same_head(ea.certify(head, vocabulary=[[1, 0], [0, 1], [2, 2]]), head)


def test_a_table_with_no_other_key_to_try():
    head = {"W": [[0.5]], "v": [-1], "u": [4], "c": -1}
    assert ea.certify(head, vocabulary=[[-1.5], [-0.25]], tolerance="1e-9").status == "enclosed"


def test_no_witness_is_given_that_the_answers_refute():
    table = [[1, 10**6], [0, 10**6], [-1, "1000000.0000000001"]]
    result = ea.certify({"W": [[1, 0], [0, 0]], "v": [1, 0]}, vocabulary=table, tolerance="1e-15")
    assert result.status != "not-identifiable"


def test_a_function_that_fails_is_shown_the_rows_that_it_got():
    with pytest.raises(ea.InputError, match=r"X = \[\d\]"):
        ea.certify(lambda X: X[0][0], vocabulary=TABLE, tolerance="1e-9")


def test_decimals_that_a_function_holds_as_floats_are_named():
    decimals = [["0.1", 0], [0, "0.7"], [1, 1]]
    box = box_over(ea.load(HEAD), np.array(decimals, dtype=float).tolist())
    assert "means 1/10" in ea.certify(box, vocabulary=decimals, answers="exact").statements[-1]


def test_a_refutation_names_the_class_that_it_refutes():
    box = box_over(ea.load(HEAD | {"c": 3}), TABLE)
    result = ea.certify(box, vocabulary=TABLE, answers="exact")
    assert "no single head without u or c" in " ".join(result.statements)
    assert ea.certify(box, vocabulary=TABLE, answers="exact", bias=True).status == "exact"


def test_a_forgotten_option_is_named(cli, tmp_path):
    box = box_over(ea.load(HEAD), TABLE)
    for given_as in ({"vocabulary": TABLE}, {"dim": 2}):
        with pytest.raises(ea.InputError, match="an exact f"):
            ea.certify(box, **given_as)
    ea.certify(box, vocabulary=TABLE, answers="exact").certificate.save(tmp_path / "c.json")
    (tmp_path / "box.py").write_text("def f(rows, bits):\n    return [1, 2][rows[0]]\n")
    assert "their table as --vocabulary" in cli("check", "c.json", "--against", "box.py:f", code=2).stderr
