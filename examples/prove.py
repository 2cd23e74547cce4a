"""Check a lesson, prove the learner right at one width, and watch a careless step be refused."""

from exactattn.proofs.logit import read
from exactattn.proofs.model import W, a, b, v

import exactattn
from exactattn.derivation.checking import Checker
from exactattn.derivation.lesson import identity
from exactattn.derivation.terms import dot, eq, ne

result = exactattn.prove("logit", dim=3)
print(result, end="\n\n")
assert result

checker, signal = Checker(), ne(dot(a, v), 0)
careful = checker.check(identity("A probe reads its score.", eq(read(a, b), dot(a, W * b)), signal))
unguarded = checker.check(identity("It needs no signal.", eq(read(a, b), dot(a, W * b))))
transposed = checker.check(identity("It reads W transposed.", eq(read(a, b), dot(b, W * a)), signal))
print(careful, unguarded, transposed, sep="\n")
assert [step.status for step in (careful, unguarded, transposed)] == ["proved", "undecided", "refuted"]
