"""Deciding whether two models are one function, and finding pairs that are."""
