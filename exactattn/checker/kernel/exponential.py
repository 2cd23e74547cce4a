"""exp(−x) in fixed point. The proof is under "The exponential" in docs/certificates.md."""

from math import isqrt

from ..work import Work

SMALL_BITS = 8  # the series is summed below 2^−8, so that each term is under 1/256 of the last
GUARD_BITS = 8  # makes 2^G > 256·P, which is more than the series loses


def exp_minus(x: int, bits: int, work: Work) -> int:
    """An integer within 2 of 2^bits · exp(−x / 2^bits), for x ≥ 0. It is exact for x = 0."""
    if x == 0:
        return 1 << bits
    if x >= bits << bits:  # exp(−bits) < 2^−bits
        return 0

    # Step 1: halve the argument. Going on to about 2^−√bits balances the terms against the squarings.
    small = SMALL_BITS + isqrt(bits) // 2
    halvings = max(0, x.bit_length() - bits + small)
    guard = GUARD_BITS + bits.bit_length()
    wide = bits + halvings + guard
    halved = x << guard  # in units of 2^−wide
    work.spend(2 * (wide // max(small, bits - x.bit_length()) + halvings + 1), wide)

    # Step 2: sum the series. Each of n terms is short by under 2, and so is the tail: 2n + 2 < 2^guard.
    one = 1 << wide
    total, term, n = one, one, 0
    while term:
        n += 1
        term = ((term * halved) >> wide) // n
        total += -term if n % 2 else term

    # Step 3: square back. Within [0, 1] a squaring at most doubles the error and adds 1, so the error
    # ends below 2^(halvings + guard).
    for _ in range(halvings):
        if total > one:
            total = one
        total = (total * total) >> wide
    return total >> (halvings + guard)
