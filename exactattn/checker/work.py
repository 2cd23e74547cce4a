"""A budget in proportion to the file's size, so that a small file cannot keep the checker busy.

Soundness never rests on a charge: one that is wrong can only cost time, or refuse a true certificate.
A reader of the mathematics may skip every `work.spend`.
"""

from fractions import Fraction

from .errors import Unreadable

BASE_ALLOWANCE = 40_000_000  # some seconds, for small files that need a high precision
ALLOWANCE_PER_BYTE = 60  # a transcript takes work in proportion to its length
ELIMINATION_PER_BYTE = 180  # more, since a line of a few bytes stands for a whole series

# An operation costs one more unit for this many bits read, and for this many pairs of bits multiplied.
BITS_PER_UNIT = 2048
BIT_PAIRS_PER_UNIT = 100_000


class Work:
    """What is left of the budget. A unit is about one operation on short integers."""

    def __init__(self, size: int) -> None:
        self.left, self._size = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * size, size

    def allow_elimination(self) -> None:
        """A file has at most one."""
        self.left += ELIMINATION_PER_BYTE * self._size

    def spend(self, operations: int, bits: int = 0, other_bits: int | None = None) -> None:
        """Pay for operations on an integer of `bits` bits and one of `other_bits` (the same by default)."""
        if other_bits is None:
            other_bits = bits
        price = 1 + (bits + other_bits) // BITS_PER_UNIT + bits * other_bits // BIT_PAIRS_PER_UNIT
        self.left -= operations * price
        if self.left < 0:
            raise Unreadable("checking would take more work than a file of this size is allowed")


def height(x: Fraction | int) -> int:
    """The length of a fraction in bits, by which operations on it are priced."""
    top, bottom = x.as_integer_ratio()
    return top.bit_length() + bottom.bit_length()
