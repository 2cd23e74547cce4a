"""Length 2 is blind, and length 3 is not."""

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
from exactattn.prover.terms import HALF, Function, Term, both, dot, eq, exp, named, ne, term, vectors

from .model import SMALL, W, a, b, f_with, sigma, t, v, x, y
from .two_tokens import score

flat = named("0", 0 * W)
x1, x2, x3 = vectors("x_1 x_2 x_3")


def _gap(*tokens: Term) -> Term:
    return f_with(W, v, *tokens) + f_with(-W, v, *tokens) - f_with(flat, 2 * v, *tokens)


one, two = Function("gap([{0}])", (x,), _gap(x)), Function("gap([{0}; {1}])", (x, y), _gap(x, y))
three = Function("gap([{0}; {1}; {2}])", (x1, x2, x3), _gap(x1, x2, x3))
excess = Function("E({0})", (t,), 2 * (exp(t) - 1) ** 2 / (3 * (exp(t) + 2) * (2 * exp(t) + 1)), opaque=True)
NUMBERS = SMALL | {a: [1, 0], b: [0, 1]}

blind = identity(
    "With one token W plays no part. With two, negating W swaps the two weights, so each token gets a total "
    "weight of 1 from the pair, just as it does from the averaging head.",
    both(eq(one(x), 0), eq(two(x, y), 0)),
)
third = identity(
    "Now repeat b. The token a + b has two rivals, and what it gains from W is no longer what it loses from "
    "−W.",
    eq(three(a + b, b, b), excess(score) * dot(a, v)),
)
positive = deduction("The excess is a square over a positive number.", excess(t) > 0, ne(t, 0))
sees = deduction(
    "So three tokens tell the models apart. Unless W or v is zero, there are such a and b: the directions "
    "of the probe plan all have a signal, and cannot all have a score of zero.",
    ne(three(a + b, b, b), 0),
    ne(score, 0),
    ne(dot(a, v), 0),
    using=[third, positive.at({t: score})],
)
enough = Coq("No pair of models needs a fourth token, however many heads they have.", "length_three_decides")

LESSON = Lesson(
    name="length-three",
    title="Length 2 is blind, and length 3 is not",
    question="Two tokens were enough to learn one head. Are they enough to tell two multi-head models apart?",
    idea="The sigmoid is symmetric, so on two tokens a head with W and a head with −W cancel each other's "
    "preferences. A third token breaks the symmetry.",
    body=[
        Definitions(
            "Compare the pair of heads (W, v) and (−W, v) with one head that has W = 0, and so simply "
            "averages. At any length, the gap is the difference of their answers:",
            [two],
        ),
        blind,
        Definitions("This function, the excess, will measure the failure of the symmetry.", [excess]),
        third,
        positive,
        Plot(
            "The weight that the first token gets from the pair, beyond what averaging gives: nothing at "
            "length 2, and E at length 3.",
            t,
            (-6, 6),
            [excess(t), sigma(t) + sigma(-t) - 1],
        ),
        sees,
        enough,
    ],
    claim="The pair of heads and the averaging head agree on every input of one or two tokens. They differ "
    "on three tokens, at any probe with a score and a signal.",
    conclusion=[blind, sees],
    example=Example(
        "The same a and b give no gap at length 2, and a plain one at length 3.",
        both(eq(two(a + b, b), 0), three(a + b, b, b) > HALF),
        NUMBERS,
        showing=[score, excess(score), two(a + b, b), three(a + b, b, b)],
    ),
    false_variant=counterexample(
        "Will any three tokens do, as long as they are different? No. If their scores tie, all the heads "
        "average.",
        ne(three(x1, x2, x3), 0),
        numbers=SMALL | {x1: [1, 2], x2: [2, 4], x3: [0, 0]},
        showing=[three(x1, x2, x3)],
    ),
    exercises=[
        Exercise(
            "How large can the excess be? Guess the least upper bound from the plot, as a fraction.",
            goal=excess(t) < blank(),
            names={},
            answer=term("1/3"),
            explanation="It stays below 1/3. At most, one head of the pair gives the token everything and "
            "the other nothing, a total of 1 against the 2/3 of averaging.",
            slips=[
                Slip(
                    1,
                    "The pair gives the token a total weight of up to 1, but the excess is what "
                    "remains after averaging's share.",
                ),
                Slip(
                    term("2/3"),
                    "2/3 is the weight that the averaging head gives. The excess is what the pair "
                    "gives beyond that.",
                ),
            ],
        ),
    ],
)
