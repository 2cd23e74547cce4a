"""Which lesson has which figure."""

from exactattn.course.figures import many_heads, one_head
from exactattn.course.figures.playground import ZERO_GAME

MOVABLE = {
    "two-tokens": one_head.CONTEST,
    "logit": one_head.READING,
    "exact-fractions": one_head.FRACTIONS,
    "noise": one_head.NOISE,
    "length-three": many_heads.PAIR,
    "isolation": many_heads.JUMPS,
}
PLAYGROUNDS = {"probes": ZERO_GAME}
