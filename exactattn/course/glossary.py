"""The book's glossary, and the links to it from the first use of each term on a page."""

import re
from typing import NamedTuple


class Entry(NamedTuple):
    term: str
    meaning: str
    lesson: str = ""  # where it is taught
    pattern: str = ""  # of its uses, if they are not just the term and its plural

    @property
    def anchor(self) -> str:
        return self.term.lower().replace(" ", "-")


GLOSSARY = (
    Entry(
        "canonical form",
        "A sum of heads after merging those that share W, dropping those with v = 0, and forgetting their "
        "order.",
        "shared-heads",
    ),
    Entry(
        "certificate",
        "A file with a claim and the answers that prove it, which a small program can check.",
        "exact-fractions",
        "(?<!dual )certificates?",
    ),
    Entry(
        "cross",
        "Some rows and as many columns of a matrix. If its rank is that number, they can determine the rest.",
        "cross",
        "(?:(?<=a )|(?<=he ))cross",
    ),
    Entry("enclosure", "An interval that is known to hold a number.", "exact-fractions"),
    Entry(
        "head",
        "A matrix W and a vector v. Its answer is the mean of the tokens' values, weighted by the softmax of "
        "their scores.",
        "one-token",
    ),
    Entry("identifiable", "Said of parameters that the function determines.", "shared-heads"),
    Entry(
        "kink",
        "Where a unit of a ReLU network switches on or off, so that the network's graph bends.",
        "relu",
    ),
    Entry("label", "An answer that says only whether the output is positive.", "labels"),
    Entry(
        "logit",
        "The function log(p/(1 − p)), which undoes the sigmoid and so turns a weight into a score.",
        "logit",
    ),
    Entry("nuclear norm", "The sum of the singular values of a matrix.", "compressed-sensing"),
    Entry("odds", "The exponential of the lead in score of a probe's first token.", "converse"),
    Entry("oracle", "Whoever answers the queries, and keeps the parameters hidden."),
    Entry(
        "pivot",
        "A place where v is not zero, whose signal other directions borrow. In a cross, an entry where a new "
        "row and column meet.",
        "probes",
    ),
    Entry("probe", "The query [a + b; b]. Its answer shows the sigmoid of the one score aᵀWb.", "two-tokens"),
    Entry(
        "pull",
        "The vector Wb, for the last token b. A token's score is its dot product with the pull.",
        "vocabulary",
    ),
    Entry(
        "query",
        "One list of tokens that is sent to the oracle. Inside a head, it is also the name of the vector Qy "
        "that meets the keys.",
        "key-query",
        "quer(?:y|ies)",
    ),
    Entry("rank", "The least r for which a matrix is the product of a d×r and an r×d matrix.", "cross"),
    Entry("ReLU", "The function max(t, 0), which keeps the positive part of a number.", "antisymmetry"),
    Entry(
        "saturated",
        "Said of a weight so near 0 or 1 that the answer hardly depends on the score.",
        "isolation",
        "saturat(?:ed|es?|ion)",
    ),
    Entry("score", "The number xᵀWb that a token x gets from the last token b.", "one-token"),
    Entry(
        "sigmoid",
        "The function σ(t) = 1/(1 + exp(−t)): the weight of a token that leads its one rival by t.",
        "two-tokens",
    ),
    Entry(
        "signal",
        "The number a·v in a probe: how far the answer moves as all the attention passes from one token to "
        "the other.",
        "logit",
    ),
    Entry(
        "softmax",
        "Taking exp of each score and dividing by the total, which gives weights that add up to 1.",
        "one-token",
    ),
    Entry("token", "A vector of d numbers. A query is a list of them.", "one-token"),
    Entry("tolerance", "A promised bound on the error of every answer.", "noise"),
    Entry("width", "The number d of entries in a token.", "one-token", "width(?= [d\\d<])|(?<=every )width"),
    Entry("witness", "Two different sets of parameters that compute one function.", "shared-heads"),
)

_USES = re.compile(
    "|".join(rf"\b({entry.pattern or entry.term + 's?'})\b" for entry in GLOSSARY), re.IGNORECASE
)
_NOT_TEXT = re.compile(r"(<(?:code|b)>.*?</(?:code|b)>|<[^>]*>)")


def linked(paragraph: str, seen: set[Entry]) -> str:
    """A paragraph's HTML, with a link on each term that is not yet among the `seen`. It adds those."""

    def link(use: re.Match[str]) -> str:
        entry = GLOSSARY[(use.lastindex or 1) - 1]
        if entry in seen:
            return use[0]
        seen.add(entry)
        return f'<a class="term" href="glossary.html#{entry.anchor}">{use[0]}</a>'

    pieces = _NOT_TEXT.split(paragraph)
    return "".join(piece if k % 2 else _USES.sub(link, piece) for k, piece in enumerate(pieces))
