"""Oracles over models and over users' own functions. Learners may not import this package."""
