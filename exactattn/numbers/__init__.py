"""Exact scalars, enclosures, matrices and number formats."""
