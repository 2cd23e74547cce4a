"""The book's own words: the preface, the opening chapter, and the key to how steps are checked."""

from exactattn.course.chapter import Setter
from exactattn.course.figures.movable import figure_html
from exactattn.course.figures.one_head import ATTENTION
from exactattn.course.figures.playground import FIRST_GAME, playground_html
from exactattn.display.blocks import Block, Heading, Prose

TITLE = "Attention, and the game"
GAME = (
    "Someone hides an attention head: a d×d matrix W and a vector v. You send it lists of vectors, and it "
    "answers each list with one number. Find W and v, with as few queries as you can."
)
PREFACE = (
    "An attention layer answers questions. This course shows how to choose the questions so that the "
    "answers give its parameters away, and what no questions can reveal. To begin you need only vectors, "
    "matrices, exp and log.",
    "The parts follow “Provably Learning Attention with Queries” (arXiv 2601.16873), whose theorem numbers "
    "they carry. We know that paper only through summaries: the statements, proofs and constants here are "
    "our own.",
)
TYPING = (
    Prose(
        "Each exercise has a box for its answer. Type as you would write: `2x`, `a^T W (a + b)`, `a.v` for a "
        "dot product, `|v_i|`, `n^2 - 1`, `1/2`, `sqrt(2)`, `exp(t)`, and `tau` for τ. The buttons under the "
        "box type the symbols for you, and your formula is typeset below them, so that you can see how it "
        "was read."
    ),
    Prose(
        "The page tries your answer at many points, in floating point. If one fails, it shows you the "
        "numbers. Agreement is only a test. So it then gives you a command, with which `exactattn` proves "
        "your answer."
    ),
)
CHECKS = (
    Prose(
        "Each displayed formula of a lesson is printed from the object that was checked, and a note beside "
        "it says how. The words and the figures illustrate, and prove nothing. `exactattn prove` runs the "
        "checks again."
    ),
    Prose("A computer algebra system reduces both sides to the same, and z3 shows them defined.", "sympy."),
    Prose(
        "A solver shows that no real numbers satisfy the hypotheses and break the claim. It is told that exp "
        "is positive, increases, lies above its tangent at 0 and undoes log. It is also told that x·x ≥ 0, "
        "the inequality of Cauchy and Schwarz, and that σ has a slope of at most 1/4, which Coq proves.",
        "z3.",
    ),
    Prose("The claim is evaluated at the numbers shown, and says nothing of any others.", "Numbers."),
    Prose(
        "The step names a theorem of our library for the Coq proof assistant, and may be skipped on a first "
        "reading. `prove` only looks up the name, and `make coq` checks the proof.",
        "Coq.",
    ),
    Prose("A theorem from the literature, with its source. No step rests on it.", "Cited."),
)

_HEAD = (
    Prose(
        "A language model turns each word of a text into a vector of d numbers, called a token; d is the "
        "width. An attention head lets the last token look back over the text, and gather what it finds "
        "relevant. The simplest head has two parameters, a d×d matrix W and a vector v. Given the tokens "
        "x₁, …, xₙ, it computes one number in three moves."
    ),
    Prose("Token xᵢ gets the score xᵢᵀWxₙ. So W says what the last token is looking for.", "Score."),
    Prose(
        "Take exp of each score, and divide by the total. The results are positive and add up to 1. They are "
        "the attention weights, and this recipe is called softmax.",
        "Weigh.",
    ),
    Prose(
        "Token xᵢ has the value xᵢ·v. The answer is the average of the values, with those weights.",
        "Average.",
    ),
)
_NOTATION = Prose(
    "We write the answer as f([x₁; x₂; x₃]), or as f(X), where the tokens are the rows of a matrix X. The "
    "unit vector eᵢ has a 1 in place i and zeros elsewhere, so eᵢ·v is the entry vᵢ, and eᵢᵀWeⱼ is the entry "
    "of W in row i and column j."
)
_RULES: tuple[Block, ...] = (
    Heading("The game"),
    Prose(GAME),
    Prose(
        "Each list that you send is a query, and whoever answers is the oracle. Your tokens need not come "
        "from words: any vectors will do. Try it now, with one token b, or with the two tokens a + b and b. "
        "Finding v takes a minute. If W defeats you, read three chapters and come back."
    ),
)
_AHEAD: tuple[Block, ...] = (
    Heading("The way ahead"),
    Prose(
        "W and v hold d² + d numbers, and the first part wins the game with just that many queries. Each "
        "later part changes a rule: a network stands behind the head, W has low rank, the answers are "
        "noisy, several heads answer at once, or the layer is more like a real one."
    ),
)


def paragraphs() -> list[str]:
    return [f"{x.lead} {x.text}" for x in (*_HEAD, _NOTATION, *_RULES, *_AHEAD) if isinstance(x, Prose)]


def chapter() -> list[str]:
    drawn = Setter()
    return [
        drawn(_HEAD),
        figure_html(ATTENTION),
        drawn([_NOTATION, *_RULES]),
        playground_html(FIRST_GAME),
        drawn(_AHEAD),
    ]
