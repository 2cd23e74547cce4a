"""What rotation does to identifiability."""

from exactattn.prover.lesson import (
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
from exactattn.prover.terms import Function, Like, Term, both, cos, eq, named, ne, reals, sin

k1, k2, q1, q2, c1, c2, u1, u2 = reals("k_1 k_2 q_1 q_2 c_1 c_2 u_1 u_2")
alpha, beta, gamma, eta, phi, C, S = reals("α β γ η φ C S")

Pair = tuple[Like, Like]
KEY, QUERY, TURN, NO_TURN = (k1, k2), (q1, q2), (C, S), (1, 0)


def _turned(x: tuple[Term, Term], by: tuple[Term, Term]) -> tuple[Term, Term]:
    return by[0] * x[0] - by[1] * x[1], by[1] * x[0] + by[0] * x[1]


def _dot(x: tuple[Term, Term], y: tuple[Term, Term]) -> Term:
    return x[0] * y[0] + x[1] * y[1]


pair_score = Function(
    "s([{0}, {1}], [{2}, {3}]; {4}, {5})", (*KEY, *QUERY, *TURN), _dot(KEY, _turned(QUERY, TURN))
)


def score(key: Pair = KEY, query: Pair = QUERY, turn: Pair = TURN) -> Term:
    return pair_score(*key, *query, *turn)


along, across = named("A", k1 * q1 + k2 * q2), named("B", k2 * q1 - k1 * q2)
change, size = (alpha, beta), alpha**2 + beta**2
_key, _query = _turned(KEY, change), _turned(QUERY, change)
new_key = named("k′_1", _key[0]), named("k′_2", _key[1])
new_query = named("q′_1", _query[0] / size), named("q′_2", _query[1] / size)
gap = Function("g([{0}, {1}]; {2}, {3})", (*QUERY, *TURN), score((c1, c2)) - score((c1, c2), turn=NO_TURN))
ANGLE = {C: "3/5", S: "4/5"}
NUMBERS = {k1: 1, k2: 2, q1: 3, q2: 1} | ANGLE


def _kept(new: Pair, old: Pair) -> list[Term]:
    """Turned or not, (u₁, u₂) gives the new key the score that (1, 0) gave the old one."""
    return [eq(score(new, (u1, u2), turn), score(old, (1, 0), turn)) for turn in (NO_TURN, TURN)]


relative = deduction(
    "Turning both alike, say with the cosine α and the sine β, leaves a dot product as it is. So only their "
    "distance counts: a key that stands n places before the query is scored with φ = nθ.",
    eq(_dot(_key, _query), _dot(KEY, QUERY)),
    eq(size, 1),
    numbers={alpha: "3/5", beta: "4/5"},
)
wave = identity(
    "As the distance grows, the score moves along a wave. A head that does not rotate has S = 0, and shows "
    "only A. This one shows B as well, so a change of K and Q has two numbers to keep.",
    eq(score(), C * along + S * across),
)
survives = identity(
    "This change keeps both, and so it keeps the score at every distance.",
    eq(score(new_key, new_query), score()),
    size > 0,
)
only = deduction(
    "Is there another change of basis? Let one send the keys (1, 0) and (0, 1) to (α, β) and (γ, η), and the "
    "query (1, 0) to (u₁, u₂). If it keeps their scores at distances 0 and 1, it is as above on these.",
    both(eq(gamma, -beta), eq(eta, alpha), eq(u1, alpha / size), eq(u2, beta / size)),
    ne(S, 0),
    *_kept(change, (1, 0)),
    *_kept((gamma, eta), (0, 1)),
    numbers={alpha: 2, beta: 0, gamma: 0, eta: 2, u1: "1/2", u2: 0} | ANGLE,
)
shifted = identity(
    "The softmax sees only differences of scores. Compare an earlier key with the last token's own key "
    "(u₁, u₂). The bias moves their difference by g. Without rotation g is zero, so the bias is hidden.",
    both(
        eq(
            score((k1 + c1, k2 + c2)) - score((u1 + c1, u2 + c2), turn=NO_TURN),
            score() - score((u1, u2), turn=NO_TURN) + gap(*QUERY, *TURN),
        ),
        eq(gap(*QUERY, *NO_TURN), 0),
    ),
)
shows = deduction(
    "With rotation, distance 1 is enough to show it. A bias that hides from the two queries (1, 0) and "
    "(0, 1) is no bias at all.",
    both(eq(c1, 0), eq(c2, 0)),
    ne(S, 0),
    eq(gap(1, 0, *TURN), 0),
    eq(gap(0, 1, *TURN), 0),
    numbers={c1: 0, c2: 0} | ANGLE,
)

LESSON = Lesson(
    name="rotation",
    title="Rotation hides less of K and Q",
    question="Many real heads rotate each key and query by an angle that grows with its position. Can every "
    "invertible matrix still change K and Q unseen?",
    idea="A rotation now stands between the key and the query. A change of one is undone by a change of the "
    "other only if it can pass through that rotation, and few matrices can.",
    body=[
        Definitions(
            "A rotary head takes the entries of the key Kx and of the query Qy in pairs. Each pair has an "
            "angle θ, and is turned by θ once for each position. The pairs' scores add up, and we follow one "
            "pair. Turn the query (q₁, q₂) by an angle φ with the cosine C and the sine S. Its score with "
            "the key (k₁, k₂) is:",
            [pair_score],
        ),
        relative,
        Definitions("Call their dot product A, and the signed area that they span B:", [along, across]),
        wave,
        Plot(
            "The keys (1, 2) and (2, −1) have the same dot product with the query (3, 1). Their scores agree "
            "at φ = 0, and come apart as the query turns.",
            phi,
            (0, 6),
            [score(key, (3, 1), (cos(phi), sin(phi))) for key in [(1, 2), (2, -1)]],
        ),
        Definitions(
            "Turn every key and every query by one more fixed angle. Stretch the keys, and shrink the "
            "queries by the same factor. Two numbers α and β describe such a change:",
            [*new_key, *new_query],
        ),
        survives,
        only,
        "So of the four numbers in a 2×2 change of basis, two stay free. The condition S ≠ 0 is needed: "
        "a half turn only changes the sign, and every matrix passes through that.",
        Definitions(
            "A key bias adds the same (c₁, c₂) to every key, before it is turned. Compare its share of the "
            "score at the angle φ with its share at distance 0:",
            [gap],
        ),
        shifted,
        shows,
    ],
    claim="In one pair, turning keys and queries alike, and stretching the keys as the queries shrink, keeps "
    "every score. If sin(θ) ≠ 0, a change of basis that keeps the scores of the query (1, 0) at distances 0 "
    "and 1 acts in that way on the keys and on that query. And a key bias then moves a difference of scores "
    "for the query (1, 0) or (0, 1).",
    conclusion=[survives, only, shifted, shows],
    leaves_out=[
        "Heads with several pairs.",
        "That the answers determine the scores.",
        "What a change of basis does to the query (0, 1).",
    ],
    example=Example(
        "Give both a quarter turn, double the key and halve the query. The key and the query change, and the "
        "score at distance 1 does not.",
        eq(score(new_key, new_query), score()),
        NUMBERS | {alpha: 0, beta: 2},
        showing=[*new_key, *new_query, score()],
    ),
    false_variant=counterexample(
        "Double the first row of K and halve the first row of Q. That keeps KᵀQ, so does it keep the scores? "
        "Only at distance 0. The rotation mixes the two rows, and they must be stretched alike.",
        eq(score((2 * k1, k2), (q1 / 2, q2)), score()),
        numbers=NUMBERS,
        showing=[score((2 * k1, k2), (q1 / 2, q2)), score()],
    ),
    exercises=[
        Exercise(
            "The only key at distance 0 is the last token's own, so we cannot choose it freely. Get the "
            "score at distance 0 from those at distances 1 and 2. Twice the angle has the cosine C² − S² "
            "and the sine 2CS.",
            goal=eq(score(turn=NO_TURN), blank() * score() - score(turn=(C**2 - S**2, 2 * C * S))),
            given=[eq(C**2 + S**2, 1)],
            names={"C": C, "S": S},
            answer=2 * C,
            explanation="Write each score as in step 2. The terms with B cancel, and (C² + S²)A is left. So "
            "distances 1 and 2 fix the score at distance 0.",
            numbers=NUMBERS,
            slips=[
                Slip(2, "That continues a straight line. The score is a wave, so the angle matters."),
                Slip(C, "Write each score as in step 2. The terms with B must cancel, and one is 2CSB."),
            ],
        )
    ],
)
