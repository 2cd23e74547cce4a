"""Heads that share W cannot be told apart."""

from exactattn.prover.lesson import Coq, Example, Exercise, Lesson, Slip, blank, counterexample, identity
from exactattn.prover.terms import eq, vectors

from .model import W1, W2, W, X, e_N, head, v, v1, v2

(u,) = vectors("u")
NUMBERS = {W: [[1, 2], [0, -1]], v1: [3, 1], v2: [0, 2], u: [1, -4], X: [[1, 0], [0, 1]], e_N: [0, 1]}

merge = identity(
    "Two heads with the same W give every token the same weight, and a weighted mean is linear in the "
    "values. So they add up to one head.",
    eq(head(X, W, v1) + head(X, W, v2), head(X, W, v1 + v2)),
)
shift = identity(
    "Only the sum of their v matters, then. Move any vector u from one head to the other, and no answer "
    "changes.",
    eq(head(X, W, v1 + u) + head(X, W, v2 - u), head(X, W, v1) + head(X, W, v2)),
)

LESSON = Lesson(
    name="shared-heads",
    title="Heads that share W cannot be told apart",
    question="A multi-head model is a sum of heads. One head is determined by its answers. Are several?",
    idea="Heads that look at the same tokens in the same way differ only in what they report, and we see "
    "just the sum of the reports.",
    body=[
        merge,
        shift,
        "So the most we can hope to learn is the canonical form: merge the heads that share W, drop those "
        "whose v is zero, and forget the order.",
        Coq(
            "Models with the same canonical form are the same function.", "same_canonical_form_same_function"
        ),
        Coq(
            "The converse is harder, and says that this is the only ambiguity there is.",
            "same_function_same_canonical_form",
        ),
    ],
    claim="If two heads share W, any vector u can move from the v of one to that of the other, and no answer "
    "changes, at any width or length.",
    conclusion=[shift],
    example=Example(
        "The heads of the two models give different answers, with the same sum.",
        shift.claim,
        NUMBERS,
        showing=[head(X, W, v1), head(X, W, v2), head(X, W, v1 + u), head(X, W, v2 - u)],
    ),
    false_variant=counterexample(
        "Do heads that share v merge too, with their W averaged? No: the output is linear in v, but not in "
        "W.",
        eq(head(X, W1, v) + head(X, W2, v), head(X, (W1 + W2) / 2, 2 * v)),
        numbers={W1: [[0, 4], [0, 0]], W2: [[0, 0], [0, 0]], v: [1, 0], X: [[1, 0], [0, 1]], e_N: [0, 1]},
        showing=[head(X, W1, v) + head(X, W2, v), head(X, (W1 + W2) / 2, 2 * v)],
    ),
    exercises=[
        Exercise(
            "Can queries put an upper bound on the number of heads in a model? Find the "
            "values of a second head that hides the head (W, u).",
            goal=eq(head(X, W, u) + head(X, W, blank(u)), 0),
            names={"u": u},
            answer=-u,
            explanation="No. Any model can hide two more heads that cancel, with any W at all.",
            numbers=NUMBERS,
            slips=[
                Slip(
                    0 * u,
                    "A head with no values adds nothing, so the first head still shows. The two must cancel.",
                )
            ],
        ),
    ],
)
