"""Steps as the docs of the latest release write them."""

from exactattn.proofs.logit import read
from exactattn.proofs.model import W, a, b, sigma, t, v

from exactattn.lessons import HALF, check, deduction, dot, eq, identity, ne


def test_the_steps_in_the_docs():
    symmetry = identity("What one token gains, the other loses.", eq(sigma(t) + sigma(-t), 1))
    tie = deduction("So a tie gives one half.", eq(sigma(0), HALF), using=[symmetry.at({t: 0})])
    assert check(tie)
    assert check(deduction("A rare hypothesis can be met.", t > 0, eq(t, 1000), numbers={t: 1000}))


def test_the_steps_in_the_example():
    signal = ne(dot(a, v), 0)
    careful = check(identity("A probe reads its score.", eq(read(a, b), dot(a, W * b)), signal))
    transposed = check(identity("It reads W transposed.", eq(read(a, b), dot(b, W * a)), signal))
    assert (careful.status, transposed.status) == ("proved", "refuted")
