"""A whole layer from vector answers. With the key a, the query b and S = Σₕ vₕ,

    f([a + b; b]) = c + bS + Σₕ σ(aᵀ(Wₕb + uₕ))·avₕ.

For H heads of size r, the steps and their queries are:

single_tokens.py   c and S; d
separation.py      each avₕ at one key; about 4H + 24
spaces.py          the span of each head's vectors, from a few more than r nearby keys; about (H + 11)·r
values.py          every vₕ, from each key of a basis; 2d
scores.py          every Wₕ, from about 2r/3 keys before one query; 4d, or 6d where the logits are noisy
"""
