"""Formulas in balls and as polynomials, and the facts about a family that rest on them."""
