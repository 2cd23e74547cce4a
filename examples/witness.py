"""Witnesses on demand, and the reason when there is none."""

import exactattn as ea

print(ea.witness(dim=3, heads=2, rank=1, max_entry=2).latex(), end="\n\n")

subtle = ea.witness(dim=2, heads=2, length=2, distinct=True)
print(subtle, end="\n\n")
assert len(subtle.input) == 3 and ea.check(subtle.certificate)

try:
    ea.witness(dim=2, heads=2, distinct=True)
except ea.NoWitness as reason:
    print(reason)
