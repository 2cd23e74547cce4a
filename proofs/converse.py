"""Heads with different W cannot cancel."""

from exactattn.prover.lesson import (
    Coq,
    Definitions,
    Example,
    Exercise,
    Lesson,
    Slip,
    blank,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import Function, Term, both, dot, either, eq, exp, named, ne, reals

from .model import W1, W2, W, X, a, b, f_with, head, v, v1, v2, x

n, c1, c2, z, z1, z2 = reals("n c_1 c_2 z z_1 z_2")
share = Function("share({0}, {1})", (z, n), z / (z + n))
rest = Function("r({0})", (n,), c1 * share(z1, n) + c2 * share(z2, n))
odds = named("z", exp(dot(a, W * b)))
telling = Function("Telling({0})", (a,), both(ne(dot(a, W1 * b), dot(a, W2 * b)), ne(dot(a, v), 0)))
positive = [z1 > 0, z2 > 0]


def _copies(count: int) -> Term:
    return eq(f_with(W, v, a + b, *[b] * count) - dot(b, v), dot(a, v) * share(odds, count))


subtract = identity(
    "Suppose that two models always agree, and subtract one from the other. To subtract a head is to negate "
    "its v, so the difference is a sum of heads that always answers 0. Merge those that share W. We must "
    "show that every merged v is zero.",
    eq(head(X, W, v1) - head(X, W, v2), head(X, W, v1 - v2)),
)
copies = identity(
    "Send a + b and then n copies of b, and subtract the answer to b alone. A head leaves its signal a·v "
    "times its share. Here are n = 1 and n = 2.",
    both(_copies(1), _copies(2)),
)
removal = identity(
    "Multiply by z₁ + n. The first head becomes a constant. The second becomes a constant plus a multiple "
    "of its old share, and that multiple is not zero if the odds differ.",
    eq((z1 + n) * rest(n), c1 * z1 + c2 * z2 + (z1 - z2) * c2 * share(z2, n)),
    *positive,
    n >= 1,
)
falls = deduction("A share is no constant: each further rival lowers it.", share(z, 2) < share(z, 1), z > 0)
independent = deduction(
    "So nothing can cancel the second head's share, and c₂ is zero. The first head is then alone, and c₁ is "
    "zero too.",
    both(eq(c1, 0), eq(c2, 0)),
    *positive,
    ne(z1, z2),
    eq(rest(1), 0),
    eq(rest(2), 0),
    using=[removal.at({n: 1}), removal.at({n: 2}), falls.at({z: z2})],
    numbers={c1: 0, c2: 0, z1: 1, z2: 2},
)
separated = deduction(
    "Such a probe exists. If W₁ ≠ W₂, some a and b give them different scores. If v ≠ 0, some x has a "
    "signal. Then one of a, x and a + x does both.",
    either(telling(a), telling(x), telling(a + x)),
    ne(dot(a, W1 * b), dot(a, W2 * b)),
    ne(dot(x, v), 0),
)
general = Coq(
    "With more heads, the same multiplication removes them one at a time, and one probe can be found that "
    "separates them all. Coq carries this out for any number of heads.",
    "same_function_same_canonical_form",
)

LESSON = Lesson(
    name="converse",
    title="Heads with different W cannot cancel",
    question="Heads that share W can trade their values unseen. Is that the only way for two models to give "
    "the same answers?",
    idea="It is a question of linear independence. As we add copies of a token, each head's attention fades "
    "along a curve of its own, and no combination of different curves is zero.",
    body=[
        subtract,
        Definitions(
            "Call z the odds of a head at the probe a, b. Against n rivals, a token with these odds gets "
            "this share of the attention:",
            [odds, share],
        ),
        copies,
        Definitions(
            "Say that two heads are left, with the signals c₁ and c₂ and the odds z₁ and z₂. Since the "
            "difference of the models always answers 0, this is 0 for every n:",
            [rest],
        ),
        removal,
        falls,
        independent,
        Definitions(
            "Now suppose that one of the two heads had v ≠ 0. We would have a contradiction at any probe "
            "where the scores differ and that head has a signal:",
            [telling],
        ),
        separated,
        general,
    ],
    claim="Two heads with different odds cancel both at one copy and at two only if both signals are zero.",
    conclusion=[independent],
    leaves_out=[
        "More than two heads. The other steps treat two.",
    ],
    example=Example(
        "These signals are tuned to cancel at one copy. A second copy gives them away.",
        both(eq(rest(1), 0), ne(rest(2), 0)),
        {c1: 4, c2: -3, z1: 1, z2: 2},
        showing=[rest(1), rest(2), rest(3)],
    ),
    false_variant=counterexample(
        "Does every probe separate two different matrices? No. A probe sees one number of each, and these "
        "may agree. That is why the probe has to be chosen.",
        eq(W1, W2),
        eq(dot(a, W1 * b), dot(a, W2 * b)),
        numbers={W1: [[1, 2], [0, -1]], W2: [[0, 3], [1, -2]], a: [1, 1], b: [1, 1]},
        showing=[dot(a, W1 * b), dot(a, W2 * b)],
    ),
    exercises=[
        Exercise(
            "One answer is not enough. Given the first head's signal c₁, find one for the second head "
            "that cancels it at n copies.",
            eq(c1 * share(z1, n) + blank() * share(z2, n), 0),
            names={"c1": c1, "z1": z1, "z2": z2, "n": n, "share": share},
            answer=-c1 * share(z1, n) / share(z2, n),
            explanation="Scale by the ratio of the shares. Unless the odds agree, it changes with n, "
            "so a signal that cancels at one length fails at the next.",
            slips=[
                Slip(-c1, "Opposite signals cancel only if the two shares are equal."),
                Slip(-c1 * z1 / z2, "A head counts by its share z/(z + n), not by its odds z."),
            ],
            given=[*positive, n >= 1],
            numbers={c1: 4, z1: 1, z2: 2, n: 1},
        )
    ],
)
