"""Attention heads, sums of heads and one-layer Transformers, with exact parameters."""

from exactattn.models.parameters import AnyModel, Head, Model, Transformer

__all__ = ["AnyModel", "Head", "Model", "Transformer"]
