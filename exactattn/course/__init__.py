"""Derivations that execute: steps, solvers and rendering."""
