"""The noise bound, with its constant 5."""

from itertools import permutations

from exactattn.prover.lesson import (
    Coq,
    Definitions,
    Example,
    Exercise,
    Lesson,
    Plot,
    Slip,
    blank,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import (
    HALF,
    Function,
    between,
    both,
    dot,
    either,
    eq,
    exp,
    increasing,
    log,
    matrices,
    maximum,
    minimum,
    named,
    norm,
    reals,
    sqrt,
    term,
    vectors,
)

from .logit import in_range, undoes
from .model import SMALL, W, W_ij, a, b, e_i, e_j, f, logit, p, sigma, t, v, v_i, v_j

B, mu, tau, d, eps_v, eps_W = reals("B μ τ d ε_v ε_W")
q, s, u, eta, delta_i, delta_j, delta_k, low, high = reals("q s u η δ_i δ_j δ_k ℓ h")
THIRD, TWO_THIRDS = term("1/3"), term("2/3")

score = named("t_ij", W_ij / (2 * B))
answer = f(e_i / B + e_j / 2, e_j / 2)
raw = named("p′", (answer + eta - (v_j + delta_j) / 2) / ((v_i + delta_i) / B))
clip = Function("clip({0})", (p,), minimum(maximum(p, low), high))
estimate = named("W′_ij", 2 * B * logit(clip(raw)))
window = named("Window", both(between(THIRD, low, sigma(-HALF)), between(sigma(HALF), high, TWO_THIRDS)))
promise = named("Promise", both(B >= 1, abs(W_ij) <= B, mu > 0, abs(v_i) >= mu))
noise = named("Noise", both(abs(eta) <= tau, abs(delta_i) <= tau, abs(delta_j) <= tau, tau <= mu / 2))
(error_v,), (error_W,), (learned_v,), (learned_W,) = (
    vectors("E_v"),
    vectors("E_W", "n"),
    vectors("v′"),
    matrices("W′"),
)
small = named("Small", both(d >= 1, tau <= eps_v / sqrt(d), tau <= mu * eps_W / (50 * B**2 * d)))
worst = named(
    "Worst",
    both(
        abs(delta_k) <= tau,
        dot(error_v, error_v) <= d * delta_k**2,
        dot(error_W, error_W) <= d**2 * (estimate - W_ij) ** 2,
    ),
)
TARGETS = {d: 2, eps_v: 1, eps_W: 1}
NUMBERS = SMALL | {e_i: [1, 0], e_j: [0, 1], B: 3, mu: 1, low: "1/3", high: "2/3"}
NUMBERS |= {tau: "1/1000", eta: "1/1000", delta_i: "-1/1000", delta_j: "-1/1000"}

ratio = identity(
    "First, how much can the logit magnify an error? For positive s and u, a difference of logarithms is the "
    "logarithm of a ratio.",
    eq(exp(log(s) - log(u)), s / u),
    s > 0,
    u > 0,
)
tangent = deduction(
    "Since exp lies above its tangent at 0, the logarithm lies below each of its own tangents.",
    between(0, log(s) - log(u), (s - u) / u),
    both(term(0) < u, u <= s),
    using=[ratio],
)
half = deduction(
    "Apply that to both logarithms in the logit. If p and q lie on one side of 1/2, then one of the two "
    "slopes is at most 3 and the other at most 2. This is where the 5 comes from.",
    between(0, logit(p) - logit(q), 5 * (p - q)),
    between(THIRD, q, p),
    p <= TWO_THIRDS,
    either(p <= HALF, q >= HALF),
    using=[tangent.at({s: p, u: q}), tangent.at({s: 1 - q, u: 1 - p})],
)
lipschitz = deduction(
    "If they lie on opposite sides, go by way of 1/2. So on the middle third, the logit magnifies an error "
    "at most five times.",
    abs(logit(p) - logit(q)) <= 5 * abs(p - q),
    between(THIRD, p, TWO_THIRDS),
    between(THIRD, q, TWO_THIRDS),
    using=[half.at({p: one, q: other}) for one, other in permutations([p, q, HALF], 2)],
)
middle = deduction(
    "A score of size at most 1/2 has its weight in the window.",
    between(low, sigma(t), high),
    abs(t) <= HALF,
    window,
    numbers=NUMBERS,
)
clipped = deduction(
    "Clipping brings any estimate p into the window, and no further from the truth.",
    abs(logit(clip(p)) - t) <= 5 * abs(p - sigma(t)),
    abs(t) <= HALF,
    window,
    using=[middle, undoes, lipschitz.at({p: clip(p), q: sigma(t)})],
    numbers=NUMBERS,
)
residue = B * (eta - delta_j / 2) - sigma(score) * delta_i
exact_error = identity(
    "Now the error in the weight. Put in the formula for the answer to a probe, and only noise is left on "
    "top.",
    eq(raw - sigma(score), residue / (v_i + delta_i)),
    promise,
    noise,
    numbers=NUMBERS,
)
top = deduction(
    "A weight q is at most 1, so the three errors on top add up to at most this:",
    abs(B * (eta - delta_j / 2) - q * delta_i) <= 5 * B * tau / 2,
    noise,
    between(0, q, 1),
    B >= 1,
    numbers=NUMBERS | {q: "1/2"},
)
bottom = deduction(
    "Whatever the top s is, the bottom keeps at least half of the margin μ.",
    abs(s / (v_i + delta_i)) <= 2 * abs(s) / mu,
    promise,
    noise,
    numbers=NUMBERS,
)
weight = deduction(
    "So the weight is nearly right.",
    abs(raw - sigma(score)) <= 5 * B * tau / mu,
    promise,
    noise,
    using=[exact_error, top.at({q: sigma(score)}), bottom.at({s: residue}), in_range.at({t: score})],
    numbers=NUMBERS,
)
entry = deduction(
    "The logit multiplies that error by at most 5, and undoing the short probe multiplies it by 2B.",
    abs(estimate - W_ij) <= 50 * B**2 * tau / mu,
    promise,
    noise,
    window,
    using=[weight, clipped.at({p: raw, t: score})],
    numbers=NUMBERS,
)
chosen = deduction(
    "Then each entry of W is off by at most ε_W/d.",
    abs(estimate - W_ij) <= eps_W / d,
    promise,
    noise,
    window,
    small,
    using=[entry],
    numbers=NUMBERS | TARGETS,
)
spread = deduction(
    "If a sum of squares q is at most s² times the square of one term t, then a bound u on that term bounds "
    "the root of the sum.",
    sqrt(q) <= s * u,
    between(0, q, s**2 * t**2),
    abs(t) <= u,
    s > 0,
)
theorem = deduction(
    "Apply that to both lists of errors. This is the paper's bound, in the Euclidean norm of the error in v "
    "and the Frobenius norm of that in W.",
    both(norm(error_v) <= eps_v, norm(error_W) <= eps_W),
    promise,
    noise,
    window,
    small,
    worst,
    using=[
        chosen,
        spread.at({q: dot(error_v, error_v), s: sqrt(d), t: delta_k, u: tau}),
        spread.at({q: dot(error_W, error_W), s: d, t: estimate - W_ij, u: eps_W / d}),
    ],
    numbers=NUMBERS | TARGETS | {error_v: ["1/1000", 0], error_W: ["1/100", 0, 0, 0], delta_k: "1/1000"},
)
felt = deduction(
    "What do such errors cost when the learned head (W′, v′) is used? The sigmoid's slope is at most 1/4. So "
    "by the inequality of Cauchy and Schwarz, the weight and the signal of any probe move by at most this:",
    both(
        4 * abs(sigma(dot(a, learned_W * b)) - sigma(dot(a, W * b))) <= norm(a) * norm((learned_W - W) * b),
        abs(dot(a, learned_v) - dot(a, v)) <= norm(a) * norm(learned_v - v),
    ),
)

LESSON = Lesson(
    name="noise",
    title="Noisy answers, and the constant 5",
    question="Suppose that every answer may be off by up to τ, in whichever direction hurts most. How small "
    "must τ be for us to learn W and v to a given accuracy?",
    idea="The logit is steep near 0 and 1, where it would magnify noise without limit. So keep the probes "
    "short, which keeps the weight near 1/2, and clip any estimate that strays.",
    body=[
        ratio,
        tangent,
        half,
        lipschitz,
        Plot(
            "Across the middle third, the logit is less steep than a line of slope 5.",
            p,
            (1 / 3, 2 / 3),
            [logit(p), 5 * (p - HALF)],
        ),
        Definitions(
            "We clip to a window from ℓ to h. The whole middle third will do, and so will any part of it "
            "that holds the weights of scores up to 1/2 in size.",
            [window, clip],
        ),
        middle,
        clipped,
        Definitions(
            "We are promised a bound B on the entries of W, such as its Frobenius norm, and a margin μ for "
            "those of v. The one-token answers are off by δᵢ and δⱼ, and the answer to the probe by η.",
            [promise, noise],
        ),
        Definitions(
            "Probe with a = eᵢ/B and b = eⱼ/2, so that the score is at most 1/2 in size. Then estimate the "
            "weight and the entry as before, from the noisy numbers:",
            [score, raw, estimate],
        ),
        exact_error,
        top,
        bottom,
        weight,
        entry,
        Definitions(
            "Call τ small if it suits the width d, and two targets ε_v and ε_W for the errors in v and W:",
            [small],
        ),
        chosen,
        Coq(
            "In any list of numbers, some square is at least the mean of the squares.",
            "some_entry_is_largest",
        ),
        Definitions(
            "List the d errors in v as a vector E_v, and the d² errors in W as a vector E_W. The steps so "
            "far hold for every i and j. So let those be the place of the worst error in W, and δₖ the worst "
            "in v:",
            [worst],
        ),
        spread,
        theorem,
        felt,
        "The constants 5 and 50 are those of this derivation. They are quoted from no paper, and are not "
        "claimed to be the best.",
    ],
    claim="If the entries of W are at most B ≥ 1 in size, and those of v at least μ, then a tolerance of "
    "min(μ/2, ε_v/√d, με_W/(50B²d)) gives v to within ε_v and W to within ε_W, in the Euclidean and "
    "Frobenius norms.",
    conclusion=[theorem],
    leaves_out=[
        "Noise when v has entries below the margin μ.",
    ],
    example=Example(
        "All three errors push the same way. The estimate of the entry 2 is still well inside the bound.",
        abs(estimate - W_ij) <= 50 * B**2 * tau / mu,
        NUMBERS,
        showing=[sigma(score), raw, estimate, 50 * B**2 * tau / mu],
        given=[promise, noise, window],
    ),
    false_variant=counterexample(
        "Without short probes and clipping, the weight can be anywhere, and the constant 5 is lost.",
        abs(logit(p) - logit(q)) <= 5 * abs(p - q),
        increasing(0, p, 1),
        increasing(0, q, 1),
        numbers={p: "99/100", q: "98/100"},
        showing=[abs(logit(p) - logit(q)), 5 * abs(p - q)],
    ),
    exercises=[
        Exercise(
            "Check that the window exists. Of exp, use only that it lies above its tangent at "
            "0: exp(t) ≥ 1 + t. What upper bound does that give for the weight of a score of "
            "1/2?",
            goal=sigma(HALF) <= blank(),
            names={},
            answer=TWO_THIRDS,
            explanation="By the tangent, exp(−1/2) is at least 1/2, so the weight is at most 2/3. By "
            "symmetry, that of −1/2 is at least 1/3.",
            slips=[
                Slip(term("2/5"), "The sigmoid holds exp(−t), so apply the tangent at −1/2, and not at 1/2."),
                Slip(1, "Every weight is below 1. The tangent gives a better bound."),
            ],
        ),
        Exercise(
            "You want the error in an entry of W ten times smaller, and meanwhile the bound B "
            "has doubled. Which tolerance achieves that, in terms of the old τ?",
            goal=eq(50 * (2 * B) ** 2 * blank() / mu, 50 * B**2 * tau / mu / 10),
            given=[mu > 0],
            names={"tau": tau},
            answer=tau / 40,
            explanation="The error grows with the square of B: once because the short probe weakens the "
            "signal, and once because it shrinks the score.",
            numbers=NUMBERS,
            slips=[Slip(tau / 20, "B is squared in the bound, so doubling it costs a factor of 4.")],
        ),
    ],
)
