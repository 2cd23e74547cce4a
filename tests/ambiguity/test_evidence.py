"""What `identify` says of each parameter, and the evidence that comes with it."""

import json
import subprocess

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Max, Symbol, exp, log

import exactattn as ea
from exactattn import checker
from exactattn.checker.failures.families import SameMember
from exactattn.families import FAMILIES, mix, scores_of, softmax
from tests.ambiguity.formulas import sums_and_products

a, b, c, x, u = sympy.symbols("a b c x u")


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_every_built_in_is_decided_with_a_certificate(name):
    result = ea.identify(name, 2, length=2 + (name == "position-bias"))
    assert checker.verify(bytes(result.certificate)) and "undecided" not in result.each.values()
    assert bool(result) == ("undetermined" not in result.each.values())


def test_each_parameter_and_the_combinations_have_the_users_names():
    result = ea.identify("temperature", 2, length=2)
    assert [name for name, standing in result.each.items() if standing == "determined"] == ["v_0", "v_1"]
    assert "W_0_1/T" in result.invariants and "combinations: W/T." in repr(result)
    assert "KᵀQ, Kᵀq" in repr(ea.identify("factors", 2, length=2))


def test_nothing_is_determined_while_a_direction_is_unexplained():
    p, q = sympy.symbols("p q")
    result = ea.identify(lambda X: a * b * X[0] + (p**3 + q**5) * X[0] ** 2 + c, 1, length=1)
    assert result.each == dict.fromkeys("ab", "undetermined") | dict.fromkeys("cpq", "undecided")
    assert not result.invariants and "at least 3 of 5" in repr(result)


def test_a_log_temperature_and_a_sink_with_a_bias_have_witnesses():
    result = ea.identify(lambda X: mix(X, softmax(exp(Symbol("t")) * scores_of(X))), 2, length=2)
    assert result.verdict == "not-identifiable" and "exp(t)·W" in repr(result)
    assert "log(2)" in result.to_json()["witness"]["right"]["t"]

    for sink in (exp(Symbol("z")), Symbol("z", positive=True)):

        def family(X, sink=sink):
            weights = scores_of(X).applyfunc(lambda score: exp(score + b))
            return mix(X, weights / (sum(weights) + sink))

        each = ea.identify(family, 2, length=2).each
        assert [name for name in each if each[name] != "determined"] == ["b", "z"]


def test_no_verdict_is_given_unless_the_checker_accepts_it(monkeypatch):
    def refuse(data):
        raise SameMember("witnesses[0]")

    monkeypatch.setattr(checker, "establish", refuse)
    for name in ("one-head", "linear"):
        result = ea.identify(name, 1, length=2)
        assert (result.verdict, result.certificate, result.witness) == ("undecided", None, None)


def test_a_member_of_ones_own(tmp_path):
    assert ea.identify("one-head", 1, of={"W_0_0": "1/2", "v_0": 3})
    silent = ea.identify("one-head", 1, of={"W_0_0": 1, "v_0": 0})
    assert (silent.witness["left"], silent.each["W_0_0"]) == ({"W_0_0": 1, "v_0": 0}, "undetermined")
    (tmp_path / "values.json").write_text('{"T": 2, "W_0_0": 0.5, "v_0": 1}', encoding="utf-8-sig")
    assert ea.identify("temperature", 1, of=tmp_path / "values.json").witness["right"]["W_0_0"] == 1
    for values, said in [({"T": 1}, "no value"), ({"X": 1}, "no parameter"), ([1], "a number for each")]:
        with pytest.raises(ea.InputError, match=said):
            ea.identify("temperature", 1, length=2, of=values)
    with pytest.raises(ea.InputError, match="sign"):
        ea.identify("temperature", 1, length=2, of={"T": -1, "W_0_0": 1, "v_0": 1})


def test_large_queries_leave_a_temperature_decided():
    tokens = [[100, 0], [0, 100], [90, 110], [-120, 70]]
    queries = [[x] for x in tokens[:2]] + [[x, y] for x in tokens for y in tokens if x != y]
    result = ea.identify("temperature", 2, queries=queries)
    assert (result.verdict, result.ranks) == ("not-identifiable", [2, 6])


def test_a_planted_symmetry_is_never_locally_identifiable():
    leaves = st.sampled_from([u * x, u + x, c * x, c + u, x * x])
    unary = st.sampled_from([sympy.tanh, sympy.sin, exp, lambda t: Max(t, 0), lambda t: log(2 + t**2)])
    terms = sums_and_products(leaves, unary, max_leaves=3)
    planted = st.sampled_from(
        [a + 2 * b, a * b, a / b, exp(a) * b, exp(a) + b, a**2 + b**2, a**3 + sympy.sin(b)]
    )
    witnessed = []

    @settings(max_examples=30)
    @given(terms, planted, st.integers(0, 99))
    def check(term, combination, seed):
        formula = (term + u * x**3).xreplace({u: combination})
        result = ea.identify(lambda X: formula.xreplace({x: X[0]}), 1, length=1, seed=seed)
        assert result.verdict != "locally-identifiable"
        witnessed.append(result.witness is not None)
        if result.witness:
            f = sympy.lambdify([x, *map(Symbol, result.names)], formula, "mpmath")
            with mpmath.workdps(60):
                left, right = (
                    [mpmath.mpf(str(sympy.N(value, 60))) for value in side.values()]
                    for side in result.witness.values()
                )
                assert left != right
                assert all(abs(f(t, *left) - f(t, *right)) < 1e-40 for t in map(mpmath.mpf, (-0.7, 0.2, 0.9)))

    check()
    assert sum(witnessed) > len(witnessed) / 2


@pytest.mark.slow
def test_the_command_writes_a_certificate_that_check_ties_to_the_family(cli, tmp_path):
    (tmp_path / "values.json").write_text(json.dumps({"W_0_0": 1, "v_0": 2}))
    result = cli("identify", "linear", "--dim", 1, "--of", "values.json", "-o", "c.json", "--json", code=1)
    assert result["invariants"] == ["W_0_0*v_0"] and result["witness"]["left"] == {"W_0_0": "1", "v_0": "2"}
    assert "W_0_0" in cli("check", "c.json", "--family", "linear").stdout


@pytest.mark.latex
def test_propositions_compile_and_can_be_cited(tmp_path):
    odd = lambda X: exp(Symbol("t_x")) * Symbol("α$") * X[0]  # noqa: E731
    results = [ea.identify(name, 2) for name in ("temperature", "rotary", "stacked")] + [ea.identify(odd, 1)]
    body = "\n\n".join(result.latex() for result in results) + r" See~\ref{prop:rotary-d2}."
    for preamble in ("", r"\newtheorem{proposition}{Proposition}[section]"):
        start = rf"\documentclass{{article}}\usepackage{{amsmath}}{preamble}\begin{{document}}"
        (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}")
        command = ["pdflatex", "-halt-on-error", "paper.tex"]
        logs = [subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL) for _ in range(2)]
        assert b"Overfull" not in logs[1] and b"undefined" not in logs[1]
