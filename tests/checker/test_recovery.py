"""A recovery is refused once its claim is false or unsupported."""

from fractions import Fraction
from random import Random

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.checker import Contradiction, Rejected, derive_radius, verify
from exactattn.checker.kernel.recovery import derive
from exactattn.checker.parsing import parse
from exactattn.checker.work import Work
from tests import reference
from tests.checker.helpers import W, change, encode, flat, places, refused, sample


@settings(max_examples=100)
@given(
    st.sampled_from(["exact", "cross"]), st.sampled_from([0, 1, 19, 39, 45, 200]), st.booleans(), st.data()
)
def test_a_changed_entry(name, exponent, loosen, source):
    certificate = sample(name)
    path = source.draw(st.sampled_from([p for p in places(certificate["model"]) if p != ("scale",)]))
    change(certificate["model"], path, lambda x: Fraction(x) + Fraction(1, 10**exponent))
    if loosen:  # a forger would also make room for the new denominator
        certificate["claim"] |= {"max_denominator": "1e250", "radius": "1e-501"}
    refused(certificate)


@pytest.mark.parametrize("name", ["exact", "cross", "enclosed"])
def test_each_missing_repeated_or_widened_query(name):
    def last_is_sparse(entry):
        return len(entry["input"]) <= 2 and len(entry["input"][-1]) <= 1 and len(entry["input"][0]) <= 3

    needed = [k for k, entry in enumerate(sample(name)["transcript"]) if last_is_sparse(entry)]
    for k in needed:
        missing, repeated, widened = (sample(name) for _ in range(3))
        del missing["transcript"][k]
        repeated["transcript"][k] = repeated["transcript"][k - 1]
        low, high = map(Fraction, widened["transcript"][k]["answer"])
        room = 2 * Fraction(widened["claim"]["radius"])
        widened["transcript"][k]["answer"] = [low - room, high + room]
        for certificate in (missing, repeated, widened):
            refused(certificate)


def test_a_recovery_is_of_one_head_with_one_output():
    head = {"W": W, "v": [1, 2]}
    for model in ({"heads": [head, head]}, head | {"v": W}, {"W": W, "A": [[1], [2]], "w": [1]}):
        refused(sample("exact") | {"model": model}, "one head with one output")


@pytest.mark.parametrize("name", ["exact", "enclosed", "cross"])
def test_a_fresh_answer_that_no_head_gives_is_a_contradiction(name):
    certificate = sample(name)
    certificate["transcript"][-1]["answer"] = [
        Fraction(x) + 1 for x in certificate["transcript"][-1]["answer"]
    ]
    refused(certificate, "allow a difference of only", Contradiction)


def test_an_exact_model_must_itself_give_every_answer():
    certificate = sample("exact")
    low, high = map(Fraction, certificate["transcript"][-1]["answer"])
    certificate["transcript"][-1]["answer"] = [2 * high - low, 3 * high - 2 * low]
    refused(certificate, "not shown to give an answer")


def transcript_of(truth, inputs, widths):
    """Answers of the true head, which sits at one end of each interval: the worst place for a bound."""
    for X, width in zip(inputs, widths, strict=True):
        y = Fraction(*mpmath.libmp.to_rational(reference.output(truth, X, 200)._mpf_))
        ends = sorted([y - width / 10**20, y + width])
        yield {"input": [{i: x for i, x in enumerate(row) if x} for row in X], "answer": ends}


@settings(max_examples=300)
@given(st.integers(0, 10**9))
def test_the_derived_radius_covers_the_true_head(seed):
    """The forger picks probes, answers and a wrong model freely; the truth must stay within the radius."""
    random = Random(seed)

    def pick(*choices):
        return Fraction(random.choice(choices))

    def nudge(x):
        if isinstance(x, list):
            return [nudge(item) for item in x]
        return x + size * pick(0, 0, 0, 1, -1, "1/50")

    size, bias, low_rank, sign = (
        pick("1/30", "1e-3", "1e-8"),
        seed % 2 == 0,
        seed % 3 == 0,
        random.choice([0, 1, -1]),
    )
    K, Q = ([[pick(1, -2, "1/3", "1/20") for _ in "ij"] for _ in range(1 if low_rank else 2)] for _ in "KQ")
    scale = random.choice([1, "1/8", "-sqrt(2)"])
    truth = {"K": K, "Q": Q, "v": [pick(1, -3, "1/4"), pick(2, "-1/2")]}
    truth |= {"u": [pick(1, -1), pick(0, 2)], "c": pick(1, -5)} if bias else {}
    claimed = {key: nudge(x) if random.random() < 0.5 else x for key, x in truth.items()}
    alpha, beta, length = pick(1, "1/4", "-1/2"), pick(1, "1/16", -2), pick(1, "1/8", -50)
    inputs = [[[0, 0]], [[length, 0]], [[0, length]]]
    for a in ([alpha, 0], [sign * alpha, alpha]):
        for b in ([0, 0], [beta, 0], [0, beta]):
            inputs.append([[a[0] + b[0], a[1] + b[1]], b])
    inputs.append([[1, 2], [-1, "1/2"], [1, 1]])
    widths = [size * pick(1, -1) * pick(1, "1e-6", "1e-6") / 20 for _ in inputs]
    certificate = sample("exact") | {
        "assumptions": {"bias": bias, "max_rank": 1 if low_rank else None},
        "model": claimed | {"scale": scale},
        "plan": {"pivot": 0, "signs": [0, sign]},
        "queries": len(inputs),
        "transcript": list(transcript_of(truth | {"scale": scale}, reference.as_fractions(inputs), widths)),
    }
    if low_rank:
        certificate["cross"] = {"rows": [0], "columns": [0], "inverse": [[1 / (K[0][0] * Q[0][0])]]}
    try:
        radius = derive_radius(encode(certificate))
    except Rejected as error:
        assert not isinstance(error, Contradiction)
        return
    ours, true = ea.load(claimed), ea.load(truth)
    for key in "Wuv":
        assert abs(getattr(ours.heads[0], key) - getattr(true.heads[0], key)).max() <= radius
    assert abs(ours.c - true.c).max() <= radius


def planned(seed, bias, rank):
    """A width-3 certificate with loose answers, and the radii that the documented formulas give for it."""
    rng = np.random.default_rng(seed)
    K, Q = (np.array([[2, 0, 1], [1, -2, 3], [0, 1, 1]])[: rank or 3] / k for k in (4, -2))
    u, c, v = bias * np.array([0.5, -1, 0.25]), bias * 1.5, np.array([-3, 0.5, 1.25])
    M, s, signs, unit, transcript = K.T @ Q, -(0.5**0.5), np.array([-1, 0, seed % 2]), np.eye(3), []

    def output(X):
        weights = np.exp(s * X @ (M @ X[-1] + u))
        return c + weights @ X @ v / weights.sum()

    def ask(*X, ends=None):
        ends = rng.uniform(0, 1, 2) * [-1, 1] * 10 ** rng.uniform(-7, -5) if ends is None else ends
        answer = (output(np.array(X)) + ends).tolist()
        transcript.append({"input": [dict(enumerate(x.tolist())) for x in X], "answer": answer})
        return abs(ends).max()

    def logit(a, b):
        g = (ask(a + b, b) + rho_c + (abs(a) + abs(b)) @ rho_v) / abs(a @ v)
        p = (output(np.array([a + b, b])) - c - b @ v) / (a @ v)
        e = min(p, 1 - p) - g
        return g / (e * (1 - e) * abs(s))

    t, alpha, beta = rng.choice([-2, -0.5, 0.75, 1.5], 3)
    rho_c = ask(0 * u) if bias else 0
    rho_v = np.array([(ask(t * e, ends=np.zeros(2) if e[1] else None) + rho_c) / abs(t) for e in unit])
    A = unit + np.outer(signs, unit[1])
    rho_au = np.array([logit(alpha * a, 0 * u) / abs(alpha) if bias else 0 for a in A])
    rho_T = np.array([[logit(alpha * a, beta * e) / abs(alpha) for e in unit] for a in A])
    rho_T = (rho_T + rho_au[:, None]) / abs(beta)
    rho_W, more = (abs(A) @ rho_T).max(), {}
    if rank:
        T, cross = A @ M, np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], bool)
        Z, error = np.linalg.inv(T[np.ix_([0, 2], [2, 0])]), rho_T[cross].max()
        rho_W = 2 * error * (1 + 2 * rank * (abs(T[cross]).max() + error) * abs(Z).sum(1).max()) ** 2
        more = {"cross": {"rows": [0, 2], "columns": [2, 0], "inverse": Z.tolist()}}
    radii = rho_c, rho_v.max(), (abs(A) @ rho_au).max(), rho_W
    X = np.array([[1, -2, 0.5], [0.25, 0, 0], [-0.5, 0.125, -1]]) / 4 ** (seed % 4)
    L = abs(X).sum(1)
    reach = rho_c + L.max() * (radii[1] + abs(s * X @ v).max() * (rho_W * L[-1] + radii[2]))
    ask(*X, ends=np.array([0.999, 1.5]) * reach)
    ask(*X, ends=np.array([1.001, 1.5]) * reach)
    model = {
        "K": K.tolist(),
        "Q": Q.tolist(),
        "u": u.tolist(),
        "v": v.tolist(),
        "c": c,
        "scale": "-1/sqrt(2)",
    }
    return radii, sample("enclosed") | more | {
        "claim": {"status": "enclosed", "radius": max(radii) * 1.001},
        "assumptions": {"bias": bias, "max_rank": rank},
        "model": model,
        "plan": {"pivot": 1, "signs": signs.tolist()},
        "transcript": transcript,
    }


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_radii_are_the_documented_ones(seed, bias, rank):
    """Real heads seldom reach the bounds, so a term that is left out shows only against the formulas."""
    radii, certificate = planned(seed, bias, rank)
    refused(certificate, "allow a difference", Contradiction)
    certificate["transcript"].pop()
    certificate["queries"] -= 1
    assert verify(encode(certificate))
    evidence = parse(encode(certificate), Work(0)).evidence
    bounds = [widest.bound for widest in derive(evidence, Work(0)).widest]
    assert [float(bound.radius) for bound in bounds] == pytest.approx(radii, rel=1e-6)
    assert derive_radius(encode(certificate)) == max(bound.radius for bound in bounds)
    certificate["claim"]["radius"] = max(radii) * 0.999
    refused(certificate, "give only")


@pytest.mark.parametrize("answer", [("1/2", 1), (0, "1/2"), ("1/2", "0.9999999999999")])
def test_an_answer_that_allows_a_weight_of_0_or_1_bounds_nothing(answer):
    assert verify(encode(flat()))
    refused(flat(answer), "no query")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_weight_bounds_its_logit_unless_the_answer_reaches_0_or_1(sign):
    def saturated(edge):
        truth = {"W": [[-sign * np.log(edge)]], "v": [1]}
        probe = transcript_of(truth, [[[2], [1]]], [Fraction(1, 10**40)])
        return flat(model=truth, transcript=[flat()["transcript"][0], *probe])

    assert verify(encode(saturated(1e-38)))
    refused(saturated(5e-41), "no query")


def test_the_sharpest_of_several_answers_counts():
    sharp, blunt = flat(), flat(("0.4", "0.6"))
    both = flat(queries=6, transcript=blunt["transcript"] + sharp["transcript"] + blunt["transcript"])
    assert derive_radius(encode(both)) == derive_radius(encode(sharp)) < derive_radius(encode(blunt))


def test_only_probes_of_the_planned_form_are_read():
    for X in ([{"0": 2}, {"0": 1}, {"0": 1}], [{"0": 1}, {"0": 1}]):
        certificate = flat()
        certificate["transcript"][1] = {"input": X, "answer": [0.99, 1.34]}
        refused(certificate, "no query")


def test_the_assumed_rank_binds_the_model():
    empty = {"rows": [], "columns": [], "inverse": []}
    certificate = flat(assumptions={"bias": False, "max_rank": 0}, cross=empty)
    assert "rank at most 0" in verify(encode(certificate))[0]
    refused(certificate | {"cross": empty | {"rows": [0]}}, "must be empty")
    for M in ([[0, 0], [0, 1]], W):
        refused(certificate | {"model": {"W": M, "v": [1, 1]}}, "at most 0 rows")


def test_no_bias_means_neither_u_nor_c():
    for bias in ({"c": 1}, {"u": [0, 1]}):
        certificate = sample("enclosed")
        certificate["model"] |= bias
        refused(certificate, "assumes no bias")


@pytest.mark.parametrize("entry", [1, -1])
def test_the_inverse_must_hold_for_every_block_within_the_radius(entry):
    """The block is ±1, known to within 0.1, so |1 − Z·U| + 0.1·|Z| ≤ 1/2 asks for 5/9 ≤ |Z| ≤ 15/11."""
    weight = 1 / (1 + np.exp(-entry))
    certificate = flat((weight - 0.0188, weight + 0.0188), assumptions={"bias": False, "max_rank": 1})
    certificate["model"]["W"] = [[entry]]
    for Z, holds in [(0.55, False), (0.56, True), (1.35, True), (1.37, False), (-1, False)]:
        certificate["cross"] = {"rows": [0], "columns": [0], "inverse": [[Z * entry]]}
        if holds:
            assert verify(encode(certificate))
        else:
            refused(certificate, "invertible")


def test_the_limits_of_an_exact_claim():
    def claiming(radius, limit):
        claim = {"status": "exact", "radius": radius, "max_denominator": limit}
        return flat(("0.4999", "0.5001"), claim=claim)

    assert verify(encode(claiming("0.99", 1)))
    assert verify(encode(claiming("1/26", "5.05")))[1].endswith("at most 5.")
    refused(claiming("1/25", 5), "does not separate")
    refused(claiming("1/25", "1/2"), "does not separate")
