"""A family of models as data. These are the names for writing one; see docs/families.md."""

from exactattn.families.catalogue import FAMILIES, matrix, mix, relu, scores_of, softmax, vector

__all__ = ["FAMILIES", "matrix", "mix", "relu", "scores_of", "softmax", "vector"]
