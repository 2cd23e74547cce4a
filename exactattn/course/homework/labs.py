"""Labs: tasks in which students query a hidden head, and use `certify` and `witness` on their own work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactattn.course.homework import hidden_heads as trials
from exactattn.course.homework import pairs
from exactattn.course.homework.hidden_heads import Case, Learning
from exactattn.course.homework.tasks import Task
from exactattn.numbers.matrices import Array

LAB_POINTS = 2


@dataclass(frozen=True)
class Lab:
    """Words, a cell to play with, the question, and a cell to fill in."""

    title: str
    opening: str
    play: str
    question: str
    starter: str
    task: Task


def _learning(variable: str, trial: Learning) -> Task:
    return Task(variable, LAB_POINTS, trial.record, trial.judge)


def _function(signature: str, *comments: str) -> str:
    return "\n    ".join([f"def {signature}:", *(f"# {c}" for c in comments), "return ...  # YOUR CODE HERE"])


def _weight(score: object) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.array(score, dtype=float))))


def _score_slips(case: Case) -> dict[str, object]:
    W, a, b = case.W, case.a, case.b
    return {
        "That is the weight σ(aᵀWb). The logit undoes σ.": _weight(a @ W @ b),
        "That is bᵀWa. The token that looks goes last, and stands on the right of W.": b @ W @ a,
        "The sign is wrong: logit(p) = log(p) − log(1 − p).": -(a @ W @ b),
        "That is log(p) for the weight p. The logit is log(p) − log(1 − p).": np.log(_weight(a @ W @ b)),
        "The tokens are in the wrong order: b goes last.": a @ W @ (a + b),
    }


def _matrix_slips(case: Case) -> dict[str, object]:
    return {
        "That is W transposed. W[i][j] is aᵀWb for a = eᵢ and b = eⱼ.": case.W.T,
        "Those are the weights σ(W[i][j]). The logit undoes σ.": _weight(case.W),
        "The sign is wrong: logit(p) = log(p) − log(1 − p).": -case.W,
    }


def _matrix(with_zeros: bool) -> Learning:
    thrift = "Ask for v once, with d queries, and keep it. Then each entry of W costs one query."
    wanted = "W, as a list of d rows of d numbers"
    return Learning(wanted, lambda c: c.W, lambda d: d * d + d, _matrix_slips, thrift, with_zeros=with_zeros)


_VALUES = Lab(
    "learn v",
    "An oracle hides a head and answers queries. A query is a list of tokens, and a token is a list of "
    "`ask.dim` numbers. The answers come as Python `Fraction`s; `float` makes them easy to read.",
    "ask = exactattn.open_oracle(dim=3, seed=1)  # another seed hides another head\n"
    "answer = ask([[2, -1, 5]])  # one token, hence the double brackets\n"
    'print("answer:", float(answer), " queries so far:", ask.queries)',
    "Write a function that returns the hidden v, as a list, with d = `ask.dim` queries. "
    "The check runs it on hidden heads of widths 2, 3 and 4.",
    _function("learn_v(ask)", "np.eye(ask.dim, dtype=int)[i] is the unit vector e_i, counted from 0."),
    _learning(
        "learn_v",
        Learning(
            "v, as a list of d numbers",
            lambda case: case.v,
            lambda dim: dim,
            lambda case: {},
            "One query for each entry of v is enough.",
        ),
    ),
)

_SCORE = Lab(
    "read one score",
    "Here the oracle is asked about two tokens. NumPy arrays add as vectors do; Python's lists do not.",
    "ask = exactattn.open_oracle(dim=2, seed=1)\n"
    "first, last = np.array([1, 2]), np.array([0, 1])\n"
    "float(ask([first, last]))",
    "Write a function that returns the number aᵀWb of the hidden head, with three queries. You are not told "
    "v, but you may assume that a·v ≠ 0.",
    _function(
        "read_score(ask, a, b)", "a and b are NumPy arrays. On numbers use math.log; log makes a formula."
    ),
    _learning(
        "read_score",
        Learning(
            "the number aᵀWb",
            lambda case: case.a @ case.W @ case.b,
            lambda dim: 3,
            _score_slips,
            "You need only a·v and b·v, and not all of v. Each is the answer to one token.",
            takes_vectors=True,
        ),
    ),
)

_HEAD = Lab(
    "learn W",
    "To test your code, hide a head that you know.",
    'ask = exactattn.open_oracle({"W": [[1, 2], [0, -1]], "v": [3, 1]})\n'
    "e = np.eye(ask.dim, dtype=int)  # e[i] is a unit vector\n"
    "float(ask([e[0]])), float(ask([e[0] + e[1], e[1]])), ask.queries",
    "Write a function that returns the hidden W with d² + d queries. No entry of v is zero. Each notebook "
    "is marked alone, so copy in any code that you want from earlier ones.",
    _function("learn_W(ask)", "Return a list of rows. On numbers use math.log; log makes a formula."),
    _learning("learn_W", _matrix(with_zeros=False)),
)

_ZEROS = Lab(
    "learn W when v has zeros",
    "On this head, a probe with a = `e[0]` says nothing of W. Change the first row of W, and see.",
    'ask = exactattn.open_oracle({"W": [[1, 2], [0, -1]], "v": [0, 1]})\n'
    "e = np.eye(ask.dim, dtype=int)\n"
    "float(ask([e[0] + e[1], e[1]]))",
    "Return W with d² + d queries again, now knowing only that some entry of v is not zero.",
    _function("learn_any_W(ask)", "Where v[i] is 0, e[i] carries no signal. Which other a does?"),
    _learning("learn_any_W", _matrix(with_zeros=True)),
)

_CERTIFICATE = Lab(
    "have your learner certified",
    "`certify` runs a learner on a hidden head, and believes nothing that it returns. It writes a "
    "certificate, which a separate program checks. This learner only guesses, and is found out.",
    "def guess(ask):\n"
    '    return {"W": [[0, 0], [0, 0]], "v": [ask([[1, 0]]), ask([[0, 1]])]}\n\n\n'
    "exactattn.certify(dim=2, seed=1, learner=guess)",
    "Write a learner for which `certify` says `exact`, and try it in place of `guess`. The entries of W "
    "and v are fractions with denominators up to 9, and v has no zeros. Floats are not exact: round every "
    "entry, those of v too, with `Fraction(x).limit_denominator(9)`.",
    _function("learn_exactly(ask)", 'Return {"W": a list of rows, "v": a list}. Copy in your learn_W.'),
    Task("learn_exactly", LAB_POINTS, trials.record_certificates, trials.judge_certificates),
)

_TWIN = Lab(
    "build a twin",
    "`witness` finds two different sets of heads that compute one function. What does it keep fixed?",
    "exactattn.witness(dim=1, heads=2)",
    "Write a model with two heads that computes the same function as these three.",
    f"three_heads = {pairs.THREE_HEADS}\n\ntwin = ...  # YOUR CODE HERE",
    Task("twin", LAB_POINTS, pairs.record_twin, pairs.judge_twin),
)

_APART = Lab(
    "tell two models apart",
    "`witness` can also find two models that agree on short inputs only.",
    "exactattn.witness(dim=1, heads=3, length=2, distinct=True)",
    "Find an input on which `left` and `right` differ. You can call them: `left([[1], [2]])`.",
    f"left = exactattn.load({pairs.LEFT})\nright = exactattn.load({pairs.RIGHT})\n\n"
    "tokens = ...  # YOUR CODE HERE",
    Task("tokens", LAB_POINTS, pairs.record_tokens, pairs.judge_tokens),
)

LABS: dict[str, Sequence[Lab]] = {
    "one-token": [_VALUES],
    "logit": [_SCORE],
    "probes": [_HEAD, _ZEROS],
    "exact-fractions": [_CERTIFICATE],
    "shared-heads": [_TWIN],
    "length-three": [_APART],
}
