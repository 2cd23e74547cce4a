"""`identify`: what queries determine of a family of models that is written in sympy.

None of the search is trusted. Gradients in Arb pick a minor for the rank. `fields` guesses directions along
which no output changes, if need be in the coordinates of `charts`. `flows` follows one to a second member,
and `invariants` tries short expressions against them. `certifying` then asks the checker.
"""
