"""Antisymmetry removes the ReLU."""

from exactattn.prover.lesson import (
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
from exactattn.prover.terms import Function, dot, eq, matrices, maximum, vectors

from .model import W, X, e_N, head, t, weights

(A,), (w, u) = matrices("A", "d", "m"), vectors("w u", "m")
relu = Function("ReLU({0})", (u,), (u + abs(u)) / 2)
mean = Function("z({0})", (X,), X.T * weights)
transformer = Function("T({0})", (X,), dot(w, relu(A.T * mean(X))))
NUMBERS = {W: [[1, 2], [0, -1]], A: [[1, -1], [2, 1]], w: [1, 2], X: [[1, 0], [0, 1]], e_N: [0, 1]}

halves = deduction(
    "A ReLU keeps the positive part of a number. That is the mean of an odd function and an even one.",
    eq(maximum(t, 0), (t + abs(t)) / 2),
)
odd = identity(
    "Each score is a product of two tokens, so negating all the tokens changes no weight. The mean token "
    "just changes sign.",
    eq(mean(-X), -mean(X)),
)
linear = identity("In a difference, the even part of the ReLU cancels.", eq(relu(u) - relu(-u), u))
reduction = identity(
    "So two queries to the Transformer make one query to a plain head, with the same W and with Aw for v. "
    "If Aw is not zero, the probes recover W.",
    eq(transformer(X) - transformer(-X), head(X, W, A * w)),
)

LESSON = Lesson(
    name="antisymmetry",
    title="Antisymmetry removes the ReLU",
    question="A one-layer Transformer passes the result of attention through a network of m ReLU units. Can "
    "we still get at W, behind a network that we do not know?",
    idea="Ask about X and about −X, and subtract. Each unit is active for at most one of the two, so between "
    "them the units act as if they were linear.",
    body=[
        halves,
        Definitions(
            "Attention forms z, the weighted mean of the tokens, which are the rows of X; e_N picks out the "
            "last. The columns of a d×m matrix A are the units, the ReLU acts on each entry, and w adds the "
            "units up to the answer T.",
            [mean, relu, transformer],
        ),
        odd,
        linear,
        reduction,
    ],
    claim="For every width, length and number of units, a one-layer Transformer without "
    "biases has an odd part that is a single head with the same W.",
    conclusion=[reduction],
    leaves_out=[
        "How to learn W when Aw is zero.",
    ],
    example=Example(
        "The first unit is active for X and the second for −X. The difference is the plain head's answer.",
        reduction.claim,
        NUMBERS,
        showing=[A.T * mean(X), transformer(X), transformer(-X), A * w, head(X, W, A * w)],
    ),
    false_variant=counterexample(
        "The mean token is odd, so is the whole Transformer odd, and the second query wasted? The ReLU's "
        "even part says no.",
        eq(transformer(-X), -transformer(X)),
        numbers=NUMBERS,
        showing=[transformer(X), transformer(-X)],
    ),
    exercises=[
        Exercise(
            "What is left if you add the two answers, rather than subtract them? Bars, or abs, act on each "
            "entry of a vector.",
            goal=eq(transformer(X) + transformer(-X), dot(w, blank(w))),
            names={"A": A, "X": X, "z": mean},
            answer=abs(A.T * mean(X)),
            explanation="The even part, which holds all the kinks of the network. The next lesson takes "
            "it apart.",
            numbers=NUMBERS,
            slips=[
                Slip(
                    A.T * mean(X),
                    "That is the odd part, which a difference leaves. Work out ReLU(u) + ReLU(−u).",
                ),
                Slip(
                    2 * abs(A.T * mean(X)), "Each unit is active for only one of X and −X, so it counts once."
                ),
            ],
        ),
    ],
)
