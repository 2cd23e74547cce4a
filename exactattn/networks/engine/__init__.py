"""Judging code by its answers: which inputs to give, what rounding explains, and how finely that sees."""
