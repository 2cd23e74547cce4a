import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Matrix, Symbol, exp, log, sqrt

import exactattn as ea
from exactattn.ambiguity.families.symmetries import proved_twins
from exactattn.checker.formulas import evaluate, gradient
from exactattn.families import catalogue
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Design
from exactattn.families.reading import read_family
from exactattn.families.translation import FUNCTIONS
from tests.ambiguity.formulas import sums_and_products

a, b, c = sympy.symbols("a b c")


def outputs(family, values, X):
    """By sympy's own evaluation, which shares nothing with the steps."""
    formulas = Matrix([family(Matrix(X))])
    numbers = {x: sympy.sympify(values[str(x)]) for x in formulas.free_symbols}
    return formulas.xreplace(numbers).evalf(40)


def gap(family, witness, dim, length):
    X = np.random.default_rng(length).integers(1, 9, (length, dim)).tolist()
    X = [[sympy.Rational(x, 8) for x in row] for row in X]
    return (outputs(family, witness["left"], X) - outputs(family, witness["right"], X)).norm()


@pytest.mark.parametrize(
    ("name", "parameters", "ranks"),
    [
        ("one-head", 12, [3, 12, 12]),
        ("factors", 19, [3, 13, 13]),
        ("temperature", 13, [3, 12, 12]),
        ("position-bias", 15, [3, 13, 14]),
        ("linear", 12, [8, 11, 11]),
        ("sigmoid", 12, [9, 12, 12]),
        ("two-heads", 24, [3, 24, 24]),
        ("sink", 13, [10, 13, 13]),
        ("soft-cap", 13, [3, 13, 13]),
        ("mean-pooling", 12, [3, 12, 12]),
        ("grouped-heads", 24, [3, 20, 20]),
        ("alibi", 13, [3, 13, 13]),
        ("gated", 15, [6, 15, 15]),
        ("differential", 22, [3, 22, 22]),
        ("residual", 15, [3, 15, 15]),
        ("relu-transformer", 17, [6, 15, 15]),
        ("stacked", 30, [3, 30, 30]),
        ("rotary", 24, [8, 24 - 2 - 2**2, 24 - 2 - 2**2]),
    ],
)
@pytest.mark.slow
def test_built_in_families(name, parameters, ranks):
    result = ea.identify(name, 3)
    assert (result.parameters, result.ranks, len(result.directions)) == (
        parameters,
        ranks,
        parameters - ranks[-1],
    )
    assert result.verdict == ("locally-identifiable" if ranks[-1] == parameters else "not-identifiable")
    assert "undecided" not in result.each.values() and ea.check(result.certificate, family=name)
    if result.witness:
        assert result.witness["left"] != result.witness["right"]
        assert gap(catalogue.FAMILIES[name], result.witness, 3, 5) < 1e-30


def test_each_rotated_pair_hides_two_directions():
    def scalar(X):  # without the value factors
        values = {Symbol(f"{x}_{i}_{j}"): int(i == j == 0) for x in "OV" for i in range(4) for j in range(4)}
        return catalogue.rotary(X, pairs=2)[0].xreplace(values)

    result = ea.identify(scalar, 2, length=4)
    assert result.parameters - result.ranks[-1] == len(result.directions) == 2 * 2


@pytest.mark.parametrize(
    ("formula", "direction"),
    [
        (lambda x: exp((a + 3 * b / 7) * x), "a → a - 3·t/7, b → b + t"),
        (lambda x: sympy.sin(a * x / sqrt(b)), "a → a·s, b → b·s^2"),
        (lambda x: (a**2 + b**2) * x, "cos(t)"),
        (lambda x: (a - 1) * b * x, "b → b/s"),
        (lambda x: x + log(a) + log(b), "b → b/s"),
        (lambda x: a * x / sqrt((a * x) ** 2 + b**2), "b → b·s"),
        (lambda x: exp(a) * b * x, "log(s)"),
        (lambda x: (exp(2 * a) + b) * x, "exp(2·a)"),
        (lambda x: exp(a + x) / (exp(a + x) + b), "log(s)"),
        (lambda x: b * sympy.Max(a * x, 0), "b → b/s"),
        (lambda x: x * (a / (a + b) + b / (a + b)), "→"),
    ],
)
def test_kinds_of_symmetry(formula, direction):
    result = ea.identify(lambda X: formula(X[0]), 1, length=1)
    assert direction in result.directions[0]
    assert gap(lambda X: formula(X[0]), result.witness, 1, 1) < 1e-30


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        (lambda x: (a**3 + b**5) * x, "undecided"),
        (lambda x: (a + b) * x + sympy.Rational(1, 10**100) * b * x**2, "locally-identifiable"),
        (lambda x: (a + b) * x + sympy.Rational(1, 10**2000) * b * x**2, "undecided"),  # past Arb's precision
        (lambda x: a * b * x + 10**400, "undecided"),
        (lambda x: (a + sqrt(2) * b) * x, "undecided"),
        (lambda x: a**2 * x, "locally-identifiable"),
        (lambda x: x**a + log(b * x), "locally-identifiable"),
        (
            lambda x: sympy.MatrixSymbol("M", 2, 2)[0, 1] * x + sympy.IndexedBase("u")[3],
            "locally-identifiable",
        ),
    ],
)
def test_a_missing_rank_alone_is_no_verdict(formula, verdict):
    assert ea.identify(lambda X: formula(X[0]), 1, length=1).verdict == verdict


def test_parameters_that_one_token_cancels_still_count():
    result = ea.identify("one-head", 2, length=1)
    assert (result.verdict, result.parameters, result.ranks) == ("not-identifiable", 6, [2])
    assert gap(catalogue.one_head, result.witness, 2, 1) == 0 < gap(catalogue.one_head, result.witness, 2, 2)


def test_a_witness_keeps_declared_signs():
    p, q = Symbol("p", positive=True), Symbol("q", positive=True)
    for seed in range(5):
        witness = ea.identify(lambda X: (p + q) * X[0], 1, seed=seed).witness
        assert min(*witness["left"].values(), *witness["right"].values()) > 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_agree_with_numerical_derivatives(name):
    circuit = read_family(
        lambda X: getattr(sympy, name)(a * X[0] + b) / sqrt(b) * a**b, 1, [1]
    ).family.formulas[1]
    values = evaluate(
        circuit, BALLS, [BALLS.number(Fraction(k, 4)) for k in (3, 2)], [BALLS.number(Fraction(1, 2))]
    )

    def f(a, b):
        return getattr(mpmath, name, abs)(a / 2 + b) / mpmath.sqrt(b) * a**b

    expected = [float(mpmath.diff(f, (0.75, 0.5), order)) for order in ((1, 0), (0, 1))]
    assert [*map(float, gradient(circuit, BALLS, values, 0, 2))] == pytest.approx(expected)


def test_the_prover_never_proves_what_numbers_refute():
    x, proved = Symbol("x"), []
    leaves = st.sampled_from([a * x, b * x, a, b, a + b, a * b, x, x * x + 1])
    unary = st.sampled_from([exp, sympy.tanh, lambda t: 1 / t, lambda t: sqrt(t**2 + 1), lambda t: log(t**2)])
    terms = sums_and_products(leaves, unary, max_leaves=4)

    @given(terms, terms)
    def check(top, bottom):
        formula = top / (top + bottom) + c * x
        design = Design(read_family(lambda X: formula.xreplace({x: X[0]}) + a**2 * b**2, 1, [1]).family)
        left = (Fraction(1, 2), Fraction(2), Fraction(1))
        for right in (
            left,
            *([Fraction(p), Fraction(1, p), Fraction(1)] for p in (1, -1, 2)),
            [-left[0], left[1], 1],
        ):
            proved.append(bool(proved_twins(design, left, sympy.sympify(list(right)))))
            if proved[-1]:
                one, other = (
                    formula.subs({a: t[0], b: t[1], c: 1, x: sympy.Rational(3, 7)}) for t in (left, right)
                )
                assert abs(one.evalf(40) - other.evalf(40)) < 1e-25

    check()
    assert True in proved and False in proved


def test_own_queries():
    axes = np.eye(2, dtype=int)
    probes = [[e] for e in axes] + [[axes[i] + axes[j], axes[j]] for i in range(2) for j in range(2)]
    assert ea.identify("one-head", 2, queries=probes).ranks == [2, 6]
    assert ea.identify("one-head", 2, queries=probes[:-1]).directions == ["W_1_1 → W_1_1 + t"]
    dense = [*probes[:2], [["1/3", 5], [2, -7]], [[1, 2], [0.5, 3]]]
    result = ea.identify("one-head", 2, queries=dense)
    assert (result.verdict, len(result.directions)) == ("not-identifiable", 2)
    X = [[sympy.Rational(1, 3), 5], [2, -7]]
    one, other = (outputs(catalogue.one_head, side, X) for side in result.witness.values())
    assert (one - other).norm() < 1e-30


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        (lambda X: sympy.floor(a * X[0]), {}, "floor.*analytic"),
        (lambda X: sympy.Piecewise((a, X[0] > 0), (b, True)), {}, "Piecewise"),
        (lambda X: sympy.Function("exp")(a), {}, "analytic"),
        (lambda X: sympy.I * a, {}, "real"),
        (lambda X: X[0], {}, "no parameters"),
        (lambda X: 3, {}, "no parameters"),
        (lambda X: a if X[0] > 0 else b, {}, "raised TypeError"),
        (lambda X: "__import__('os').abort()", {}, "returned"),
        (lambda X: log(-(a**2) - 1), {}, "undefined"),
        (lambda X: Symbol("n", integer=True) * X[0], {}, "interval"),
        (lambda X: a + Symbol("a", positive=True), {}, "two different symbols"),
        (lambda X: a**10**6, {}, "power"),
        ("one-head", {"dim": 16}, "over 200 parameters"),
        ("one-head", {"dim": 1000}, "`dim`"),
        ("one-head", {"queries": [[[1, 2]]]}, r"queries\[0\]"),
        ("one-head", {"queries": [[[1]]], "length": 2}, "`length`"),
        ("heat", {}, "temperature"),
    ],
)
def test_bad_families_get_a_message(family, options, message):
    with pytest.raises(ea.InputError, match=message):
        ea.identify(family, **{"dim": 1} | options)


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sympy import *\ndef f(X): return (Symbol('a')**3 + Symbol('b')**5) * X[0]"
    )
    assert cli("identify", "mine.py:f", "--dim", 1, "--json", code=3)["witness"] is None
    result = cli("identify", "linear", "--dim", 1, "--length", 2, "--json", "--latex", code=1)
    assert result["ranks"] == [1, 1] and set(result["witness"]["left"]) == {"W_0_0", "v_0"}
    assert "not identifiable" in result["latex"]
    assert "locally" in cli("identify", "sigmoid", "--dim", 1).stdout


def test_names_are_escaped_in_latex():
    page = ea.identify(lambda X: Symbol(r"\input{x}$%") * Symbol("α_1") * X[0], 1).latex()
    assert r"\input" not in page and not re.search("%.", page) and r"\alpha" in page and page.isascii()


def verdict_of(formula, **options):
    return ea.identify(lambda X: formula(X[0]), 1, length=1, **options).verdict


def test_the_base_of_a_logarithm_counts():
    base = Symbol("base", positive=True)

    def family(X):
        return a * log(1 + X[0] ** 2, base, evaluate=False)

    for seed in range(6):
        result = ea.identify(family, 1, seed=seed)
        assert result.directions == ["a → a·s, base → base^s"] and gap(family, result.witness, 1, 1) < 1e-30
    assert verdict_of(lambda x: a * log(1 + x**2, 2 + x**2, evaluate=False) + b * log(1 + x**2)) == (
        "locally-identifiable"
    )


def test_a_subclass_or_a_namesake_is_not_taken_for_a_known_function():
    class Saturating(sympy.Add):
        pass

    for node in (type("exp", (exp,), {})(a), Saturating(a, b), sympy.UnevaluatedExpr(a), sympy.atan2(a, b)):
        with pytest.raises(ea.InputError, match=type(node).__name__):
            ea.identify(lambda X, node=node: [node, X[0]], 1)


@pytest.mark.parametrize("scale", [32**-0.5, -0.1, 1 / np.sqrt(7), np.float32(0.3), 1e-5])
def test_a_float_does_not_split_what_it_multiplies(scale):
    def family(X):
        return (a + 3 * b) * X[0] + exp(scale * (a + 3 * b))

    result = ea.identify(family, 1)
    assert (result.verdict, result.directions) == ("not-identifiable", ["a → a + t, b → b - t/3"])
    assert isinstance(exp(0.1), sympy.Float) and isinstance((0.1 * a).args[0], sympy.Float)


@pytest.mark.parametrize(
    "twice",
    [
        lambda: 0.1 * a + 0.3 * b,
        lambda: (1 / 3) * a + b,
        lambda: sympy.Float(32**-0.5) * (a + 3 * b),  # sympy has rounded this before it can be stopped
        lambda: a + 3 * b + (1 / 3) * b - b / 3,
    ],
)
def test_no_yes_rests_on_the_last_bits_of_a_float(twice):
    result = ea.identify(lambda X: (a + 3 * b) * X[0] + exp(twice()), 1)
    assert (result.verdict, result.ranks[-1]) == ("undecided", 1) and "Rational" in repr(result)


def test_floats_leave_a_firm_rank_alone():
    assert ea.identify(lambda X: catalogue.two_heads(X * 3**-0.25), 3)
    assert verdict_of(lambda x: (a + b) * x + 1e-30 * b * x**2) == "locally-identifiable"


@pytest.mark.parametrize("W", [sympy.MatrixSymbol("W", 2, 2), sympy.IndexedBase("W", (2, 2))])
def test_a_negative_index_counts_from_the_end(W):
    result = ea.identify(lambda X: (W[-1, -1] - W[1, 1]) * X[0], 1)
    assert (result.verdict, result.names, result.ranks[-1]) == ("not-identifiable", ["W[1, 1]"], 0)


@pytest.mark.parametrize(
    "kinked",
    [
        sqrt(a**2) + a,
        abs(a) + a,
        sympy.Min(a, 0),
        sqrt((a - 3) ** 2) - a,
        exp(log(a**2) / 2) + a,
        a * (sympy.atan(a) + sympy.atan(1 / a) + sympy.pi / 2),
    ],
)
def test_a_family_that_is_flat_beyond_a_kink_gets_no_yes(kinked):
    for seed in range(4):
        assert verdict_of(lambda x: kinked * x, seed=seed) != "locally-identifiable"


@pytest.mark.parametrize("offset", [3, 7, 12, 32])
def test_a_parameter_that_appears_late_is_reported(offset):
    def family(X):
        bias = Matrix([Symbol("far") * int(X.rows - 1 - i >= offset) for i in range(X.rows)])
        return catalogue.mix(X, catalogue.softmax(catalogue.scores_of(X) + bias))

    result = ea.identify(family, 1)
    assert (result.verdict, result.directions) == ("not-identifiable", ["far → far + t"])
    assert "at all: far" in repr(result)
    if offset < 8:
        assert ea.identify(family, 1, length=offset + 1)


@pytest.mark.parametrize("size", [1, 100, 10**6])
def test_large_tokens_determine_as_much_as_small_ones(size):
    tokens = (size * np.array([[1, 0], [0, 1], [1, 1], [-1, 2]])).tolist()
    queries = [[x] for x in tokens[:2]] + [[x, y] for x in tokens for y in tokens if x != y]
    assert "7 of 9" in repr(ea.identify("position-bias", 2, queries=queries)).splitlines()[0]


def test_a_scaling_is_by_a_positive_factor():
    result = ea.identify("temperature", 1)
    assert "W_0_0·s, for s > 0" in repr(result) and "{s} > 0" in result.latex()


def test_ranks_are_those_of_plain_numerical_differences():
    x, verdicts = Symbol("x"), set()
    leaves = st.sampled_from([a * x, b * x, c * x, a + x, b * c, a + 2 * b, x * x, 0.3 * (b + c) * x])
    unary = st.sampled_from([sympy.tanh, sympy.sin, lambda t: 1 / (1 + exp(t)), lambda t: log(2 + t**2, 3)])
    terms = sums_and_products(leaves, unary, max_leaves=4)

    @given(terms, terms)
    def check(one, other):
        formula = one + x * other + a * x**3
        symbols = sorted(formula.free_symbols - {x}, key=str)
        f, point = sympy.lambdify([x, *symbols], formula, "mpmath"), (0.61, -0.83, 1.19)[: len(symbols)]
        with mpmath.workdps(40):
            jacobian = [
                [
                    mpmath.diff(f, (t, *point), (0, *order))
                    for order in np.eye(len(symbols), dtype=int).tolist()
                ]
                for t in np.linspace(-1.9, 2.1, 8)
            ]
        rank = np.linalg.matrix_rank(np.array(jacobian, dtype=float), rtol=1e-11)
        result = ea.identify(lambda X: formula.xreplace({x: X[0]}), 1, length=1)
        assert result.ranks == [rank] and bool(result) == (rank == len(symbols))
        verdicts.add(result.verdict)

    check()
    assert {"locally-identifiable", "not-identifiable"} <= verdicts


@pytest.mark.parametrize("digits", [3, 4, 8, 12])
def test_a_decimal_of_few_digits_is_refused(digits):
    a, b = sympy.symbols("a b")
    scale = (1 / sympy.sqrt(32)).evalf(digits)
    with pytest.raises(ea.InputError, match="short decimal"):
        ea.identify(lambda X: sympy.exp(scale * (a + 3 * b) * X[0, 0]), dim=1)
