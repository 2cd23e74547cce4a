"""The floating-point formats in which a black box may answer."""

from dataclasses import dataclass

import numpy as np

from exactattn.numbers.matrices import Floats, floats


@dataclass(frozen=True)
class Format:
    name: str
    precision: int  # bits of the significand
    max_exponent: int  # finite values are below 2^max_exponent
    dtype: str  # the NumPy type in which a function receives its input

    @property
    def eps(self) -> float:
        """The largest relative error of one rounding."""
        return 2.0**-self.precision

    @property
    def tiny_exponent(self) -> int:
        """Every value is a multiple of 2 to this power."""
        return 3 - self.max_exponent - self.precision

    def round(self, values: Floats) -> Floats:
        """The nearest values that the format holds, as float64; too large ones become infinite."""
        if self.precision == 53:
            return values
        unit = np.maximum(np.frexp(values)[1] - self.precision, self.tiny_exponent)
        rounded = np.ldexp(np.rint(np.ldexp(values, -unit)), unit)
        return floats(np.where(abs(rounded) >= 2.0**self.max_exponent, np.copysign(np.inf, rounded), rounded))


FORMATS = {
    format.name: format
    for format in (
        Format("float64", 53, 1024, "float64"),
        Format("float32", 24, 128, "float32"),
        Format("float16", 11, 16, "float16"),
        Format("bfloat16", 8, 128, "float32"),  # NumPy has no bfloat16; float32 holds every one
    )
}
