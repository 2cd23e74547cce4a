"""The lessons, one a file, in parts and in reading order. Import this package as `exactattn.proofs`."""

from exactattn.course.parts import Part

PARTS = (
    Part(
        "One head, exactly",
        "Theorem 4.1",
        "Win the game with d² + d queries, and see what no query can reveal.",
        (
            "one-token",
            "two-tokens",
            "logit",
            "probes",
            "zero-values",
            "key-query",
            "exact-fractions",
            "lower-bound",
            "two-queries",
        ),
    ),
    Part(
        "A head inside a Transformer",
        "Section 4.1",
        "A ReLU network stands between the head and its answer. A symmetry removes it.",
        (
            "antisymmetry",
            "relu",
        ),
    ),
    Part(
        "Low rank, fewer queries",
        "Theorem 5.1",
        "The W of a real head has low rank, so far fewer than d² numbers describe it.",
        ("cross", "compressed-sensing"),
    ),
    Part(
        "Imperfect answers",
        "Theorem 6.1 and Appendix B",
        "What can still be learned when each answer is a little wrong, or is only a yes or a no.",
        (
            "noise",
            "labels",
        ),
    ),
    Part(
        "Many heads: what stays hidden",
        "Proposition 7.1 and its converse",
        "Different sets of heads can compute one function. When do they, and which inputs tell?",
        (
            "shared-heads",
            "converse",
            "length-three",
            "three-decides",
            "orthogonal-heads",
        ),
    ),
    Part(
        "Many heads: what can be learned",
        "Beyond the paper: arXiv 2608.03294 and ePrint 2026/1678",
        "Pull the heads apart, though every answer is a sum over all of them.",
        (
            "continuation",
            "many-heads-certificate",
            "isolation",
        ),
    ),
    Part(
        "Given tokens, and any formula",
        "Beyond the paper",
        "What survives when the tokens come from a table, and one method for every kind of attention.",
        ("vocabulary", "stacked"),
    ),
    Part(
        "Real layers",
        "Beyond the paper",
        "A real layer may rotate its keys and queries, and it answers with a vector. Both reveal more.",
        ("rotation", "vector-answers"),
    ),
)

NAMES = tuple(name for part in PARTS for name in part.names)

# A path for one hour, after the opening chapter.
HOUR = ("one-token", "two-tokens", "logit", "probes", "shared-heads")

# The paper's results, each with the lessons that teach it.
RESULTS = (
    ("Theorem 4.1", "one head from d² + d queries", ("one-token", "two-tokens", "logit", "probes")),
    ("Section 4.1", "one-layer Transformers", ("antisymmetry", "relu")),
    ("Theorem 5.1", "low rank", ("compressed-sensing", "cross")),
    ("Theorem 6.1", "inexact answers", ("noise",)),
    ("Proposition 7.1", "many heads are not identifiable", ("shared-heads",)),
    ("Appendix B", "labels", ("labels",)),
)
