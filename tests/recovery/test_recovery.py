"""One head from exact answers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactattn as ea
from exactattn.models.evaluate import exact_evaluator
from exactattn.numbers.scalars import to_fraction
from exactattn.numbers.tokens import token
from tests import reference

HEAD = {"W": [["1/2", 0], [3, "-1/4"]], "v": [1, "2/3"]}
TWO_HEADS = {"heads": [HEAD, {"W": [[1, 2], [0, 1]], "v": [1, 1]}]}
HARD = {
    "zeros in v": {"W": [[1, 2, 3], [4, 5, 6], [7, 8, "1/9"]], "v": [0, -2, 0]},
    "W = 0": {"W": [[0, 0], [0, 0]], "v": [1, 2]},
    "d = 1": {"W": [[-7]], "v": ["1/3"]},
    "wide range": {"W": [["1e-18", "1e7"], ["-1e7", 1]], "v": ["1e-18", "1e7"]},
    "tiny v": {"W": [[1, 2], [3, 4]], "v": ["1e-18", "-3e-18"]},
    "biases": HEAD | {"u": ["1e7", "-1/3"], "c": "5/7"},
    "biases and a zero": {"W": [[1, 2], [3, 4]], "v": [0, 1], "u": [2, 0], "c": -1},
    "irrational scale": HEAD | {"scale": "-1/sqrt(32)"},
}


def assert_is(result, data):
    assert result.status == "exact", result
    head = result.model.heads[0]
    for key, found in (("W", head.W), ("v", head.v), ("u", head.u)):
        assert found.tolist() == reference.as_fractions(data.get(key, [0] * head.dim))
    assert result.model.c[0] == Fraction(data.get("c", 0))


@pytest.mark.parametrize("hidden", ["file", "function"])
@pytest.mark.parametrize("data", HARD.values(), ids=HARD)
def test_hard_heads_take_as_many_queries_as_parameters(data, hidden):
    dim, bias = len(data["v"]), "u" in data
    shape = {"dim": dim, "answers": "exact", "bias": bias, "scale": data.get("scale")}
    result = ea.certify(data) if hidden == "file" else ea.certify(reference.exact_function(data), **shape)
    assert_is(result, data)
    assert (result.queries, result.validation_queries) == ((dim + bias) * (dim + 1) + 8, 8)
    assert ea.check(result.certificate)


@pytest.mark.parametrize("entry", ["1e40", "1e-200", "-1e300", f"1/{2**64}"])
def test_extreme_entries_of_a_file(entry):
    data = {"W": [[entry, 1], [0, 2]], "v": [0, entry]}
    assert_is(ea.certify(data), data)


@given(st.integers(1, 3), st.booleans(), st.data())
def test_any_small_head_is_exact(dim, bias, source):
    entry = st.fractions(-50, 50, max_denominator=1000)
    vector = st.lists(entry, min_size=dim, max_size=dim)
    data = {"W": [source.draw(vector) for _ in range(dim)], "v": source.draw(vector.filter(any))}
    data |= {"u": source.draw(vector), "c": source.draw(entry)} if bias else {}
    assert_is(ea.certify(data), data)


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([1, 30]))
def test_the_exact_oracle_encloses_the_definition(seed, length, size):
    rng = np.random.default_rng(seed)
    head = {
        key: reference.fractions(rng, *shape) for key, shape in (("K", (1, 2)), ("Q", (1, 2)), ("v", (2,)))
    }
    data = {"heads": [head | {"scale": "-sqrt(3)", "u": [1, 2]}, HEAD], "c": 1}
    X = (rng.integers(-2, 3, (length, 2)) * size).tolist()
    ball = exact_evaluator(ea.load(data))([token(x) for x in X], 200)
    truth = Fraction(*mpmath.libmp.to_rational(reference.output(data, X)._mpf_))
    assert ball.rad <= flint.fmpq(1, 2**200)
    assert abs(truth - to_fraction(ball.mid)) <= to_fraction(ball.rad) + Fraction(1, 2**350)


@pytest.mark.slow
def test_a_hundred_full_rank_models_take_72_queries_each():
    rng = np.random.default_rng(0)
    for _ in range(100):
        K, Q, V = (np.array(reference.as_fractions(reference.fractions(rng, 8, 8))) for _ in "KQV")
        assert all(np.linalg.matrix_rank(M.astype(float)) == 8 for M in (K, Q, V))
        v = V.T @ np.array(reference.as_fractions(reference.fractions(rng, 8)))
        result = ea.certify({"K": K, "Q": Q, "v": v})
        assert_is(result, {"W": (K.T @ Q).tolist(), "v": v.tolist()})
        assert result.queries - result.validation_queries == 72


def test_irrational_entries_are_enclosed():
    result = ea.certify(
        reference.exact_function({"W": [[1]], "v": [1], "scale": "sqrt(2)"}), dim=1, answers="exact"
    )
    assert result.status == "enclosed"
    bound = Fraction(result.error_bound)
    assert (result.W[0, 0] - bound) ** 2 < 2 < (result.W[0, 0] + bound) ** 2
    assert bound < 1e-40


@pytest.mark.parametrize(("entry", "bound"), [("1/11", 10), (Fraction(1, 3) + Fraction(1, 10**70), None)])
def test_a_broken_promise_is_not_exact(entry, bound):
    target = reference.exact_function({"W": [[entry]], "v": [1]})
    result = ea.certify(target, dim=1, answers="exact", max_denominator=bound)
    assert result.status == "enclosed"
    assert abs(result.W[0, 0] - Fraction(entry)) <= result.error_bound


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ({"W": [[1, 2], [3, 4]], "v": [0, 0]}, "not-identifiable"),
        (TWO_HEADS, "mismatch"),
        ({"heads": [{"W": [[1]], "v": [1]}, {"W": [[-1]], "v": [1]}]}, "mismatch"),
        ({"heads": [{"W": [[1]], "v": [1]}, {"W": [[2]], "v": [-1]}]}, "mismatch"),
        ({"heads": [HEAD, {"W": [[1, 2], [0, 1]], "v": ["1e-15", 0]}]}, "mismatch"),
        ({"heads": [{"W": [[10**4]], "v": [1]}, {"W": [[2 * 10**4]], "v": [-1]}]}, "mismatch"),
        ({"heads": [{"W": [[W]], "v": [v]} for W, v in ((1, 1), (10**15, 1), (2 * 10**15, -1))]}, "mismatch"),
        (HEAD | {"u": [1, 0]}, "mismatch"),
        (HEAD | {"c": 1}, "mismatch"),
    ],
)
def test_other_targets_get_no_model(data, status):
    result = ea.certify(data, heads=1, bias=False)
    assert (result.status, result.model, result.certificate, bool(result)) == (status, None, None, False)


def test_hard_attention_is_a_mismatch():
    assert ea.certify(lambda X, bits: max(row[0] for row in X), dim=2, answers="exact").status == "mismatch"


def test_every_call_is_counted_and_the_budget_holds():
    calls, f = [], reference.exact_function(HEAD)

    def counted(X, bits):
        calls.append(X)
        return f(X, bits)

    assert ea.recover(counted, dim=2, answers="exact").queries == len(calls) == 14
    assert all(type(x) is Fraction for X in calls for row in X for x in row)
    assert ea.recover(counted, dim=2, answers="exact", max_queries=13).status == "undecided"
    assert len(calls) == 14 + 13


@pytest.mark.parametrize(
    ("f", "answers", "message"),
    [
        (lambda X, bits: 1 / 0, "exact", "ZeroDivisionError"),
        (lambda X, bits: 0.5, "exact", "`answers='float64'`"),
        (lambda X, bits: mpmath.nan, "exact", "not a finite"),
        (lambda X, bits: True, "exact", "not a finite"),
        (lambda X, bits: "1", "exact", "not a finite"),
        (lambda X, bits: 1, "float64", "`answers='exact'`"),
        (lambda X: None, "float64", "not a number"),
        (lambda X: "1.5", "float64", "not a number"),
        (lambda X: np.nan, "float32", "not a finite"),
        (lambda X: X[0], "float64", "`output`"),
        (lambda X: exit(0), "float64", "SystemExit"),
        (lambda X: 0.3, "labels", "±1"),
    ],
)
def test_a_faulty_function_is_reported_with_its_query(f, answers, message):
    with pytest.raises(ea.InputError, match=rf"{message}.*\nThe query was X = \[\["):
        ea.recover(f, dim=2, answers=answers)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (TWO_HEADS, {"answers": "float64"}, "no uniqueness certificate.*recover"),
        (HEAD, {"answers": "float32"}, "`tolerance`"),
        (HEAD, {"answers": "labels", "low_rank": True}, "`low_rank` with `answers='labels'`"),
        (HEAD, {"heads": 2, "answers": "float16"}, "`heads` with `answers='float16'`"),
        (HEAD, {"hidden": 2, "bias": True}, "`hidden` with `bias`"),
        (HEAD, {"dim": 3}, "does not match"),
        (HEAD, {"tolerance": -1}, "positive"),
        (HEAD, {"max_denominator": 0}, "positive"),
        (HEAD, {"answers": "half"}, "one of"),
        ({"W": [[1]], "v": [[1, 2]]}, {}, "`output`"),
        ("box.py", {"dim": 2}, "file.py:function"),
        ("model.jsn", {}, "No such file"),
        (None, {}, "`dim`"),
        (None, {"dim": 0}, "`dim`"),
        (None, {"dim": 4000}, "parameters"),
        (len, {}, "`dim`"),
    ],
)
def test_bad_requests_are_refused_by_name(target, options, message):
    with pytest.raises(ea.InputError, match=message):
        ea.certify(target, **options)


def test_keywords_are_real_and_never_ignored():
    with pytest.raises(TypeError, match=r"certify\(\).*'tol'"):
        ea.certify(dim=2, tol=1)
    with pytest.raises(ea.InputError, match="`max_denominator`"):
        ea.recover(dim=2, answers="float32", max_denominator=10)
    with pytest.raises(ea.InputError, match="`margin` belongs to `method='clipped'`"):
        ea.recover(dim=2, margin=1)


def test_threads_at_different_precisions_leave_the_globals_alone():
    start = threading.Barrier(2)

    def job(exponent):
        entry = Fraction(1, 3**exponent)

        def f(X, bits):
            with mpmath.workprec(bits + 16):
                x = [mpmath.mpf(row[0].numerator) / row[0].denominator for row in X]
                weights = [mpmath.exp(x_i * x[-1] / 3**exponent) for x_i in x]
                return mpmath.fdot(weights, x) / mpmath.fsum(weights)

        start.wait()
        targets = [({"W": [[entry]], "v": [1]}, {}), (f, {"dim": 1, "answers": "exact"})] * 5
        return all(ea.certify(t, max_denominator=3**exponent, **more).W[0, 0] == entry for t, more in targets)

    before = mpmath.mp.prec, flint.ctx.prec
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(job, (2, 400)))
    assert (mpmath.mp.prec, flint.ctx.prec) == before


def test_results_show_in_a_terminal_and_in_jupyter():
    result = ea.certify(HEAD)
    assert "[   3  -1/4 ]" in repr(result)
    assert "arbitrary real parameters takes at least 6" in repr(result)
    assert "<td>-1/4</td>" in result._repr_html_()
    assert "&lt;b&gt;" in ea.Check(False, ("<b>",))._repr_html_()
