"""Random formulas for families."""

import sympy
from hypothesis import strategies as st


def sums_and_products(leaves, unary, max_leaves):
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(lambda f, t: f(t), unary, inner)
            | st.builds(lambda f, s, t: f(s, t), st.sampled_from([sympy.Add, sympy.Mul]), inner, inner)
        ),
        max_leaves=max_leaves,
    )
