"""v = 0 hides W."""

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
from exactattn.prover.terms import eq, named, softmax

from .model import W1, W2, W, X, e_i, e_j, e_N, head, t, v, v_i

zero = named("0", 0 * v)
NUMBERS = {W: [[1, 2], [0, -1]], v: [0, 1], e_i: [1, 0], e_j: [0, 1], X: [[1, 0], [0, 1]], e_N: [0, 1]}

silent = identity("If v is zero then every value is zero, and so is their mean.", eq(head(X, W, zero), 0))
hidden = deduction(
    "So any two matrices give the same answer to every input. No learner can tell them apart, however many "
    "queries it asks.",
    eq(head(X, W1, zero), head(X, W2, zero)),
    using=[silent.at({W: W1}), silent.at({W: W2})],
)

LESSON = Lesson(
    name="zero-values",
    title="A zero v hides W",
    question="The probes need one entry of v that is not zero. Is that a weakness of our method, or can "
    "no method do without it?",
    idea="W only decides how the values are mixed. If all the values are zero, the mixing leaves no trace.",
    body=[
        Definitions(
            "To speak of every length at once, let the N tokens be the rows of a matrix X. The unit vector "
            "e_N, with its 1 in place N, picks out the last token. Then the head is:",
            [head],
        ),
        silent,
        hidden,
        Coq(
            "Nothing else hides W: if v is not zero, the function determines the head.", "single_head_unique"
        ),
    ],
    claim="If v = 0, every W gives the same function, at every width and every length.",
    conclusion=[hidden],
    example=Example(
        "These two heads attend to different tokens, and both answer 0.",
        eq(head(X, W1, v), head(X, W2, v)),
        {W1: [[0, 2], [0, 0]], W2: [[0, -2], [0, 0]], v: [0, 0], X: [[1, 0], [0, 1]], e_N: [0, 1]},
        showing=[softmax(X * W1 * X.T * e_N), softmax(X * W2 * X.T * e_N), head(X, W1, v), head(X, W2, v)],
    ),
    false_variant=counterexample(
        "Does one zero entry of v hide its row of W? Add 1 to an entry in that row, and the output moves: "
        "the row still steers attention between tokens whose other entries have value.",
        eq(head(X, W + e_i * e_j.T, v), head(X, W, v)),
        eq(v_i, 0),
        numbers=NUMBERS,
        showing=[W + e_i * e_j.T, head(X, W + e_i * e_j.T, v), head(X, W, v)],
    ),
    exercises=[
        Exercise(
            "Multiply v by a tiny number t. By what factor do the answers change? Is W any harder to learn?",
            goal=eq(head(X, W, t * v), blank() * head(X, W, v)),
            names={"t": t},
            answer=t,
            explanation="Every answer shrinks by the factor t. With exact answers nothing is lost until t "
            "is exactly zero. With noise of a fixed size, W fades out gradually.",
            numbers=NUMBERS | {t: "1/10"},
            slips=[
                Slip(1, "The weights do not change, but the values that they mix do."),
                Slip(t**2, "The tokens appear twice in a score, but v appears only once, in the values."),
            ],
        ),
    ],
)
