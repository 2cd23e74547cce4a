"""Claims as sentences."""

from .descriptions import description
from .sentences import statements

__all__ = ["description", "statements"]
