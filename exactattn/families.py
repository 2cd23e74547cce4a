"""The names for writing a family of models. See docs/families.md."""

from exactattn.ambiguity.families.catalogue import FAMILIES, matrix, mix, relu, scores_of, softmax, vector

__all__ = ["FAMILIES", "matrix", "mix", "relu", "scores_of", "softmax", "vector"]
