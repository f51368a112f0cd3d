"""Elementary functions of single-precision lanes, to a few parts in ten million.

The system's own would differ from one machine to the next, and would not run in lanes.
"""

import math
from typing import Any

import numpy as np

from gatheory.sim.compiler import kernel
from gatheory.sim.vector.primitives import convert, maximum, reinterpret, repeat

_ROUNDER = 1.5 * 2.0**23  # Adding this leaves the nearest integer in the lowest bits.
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))

# Taylor series, from an even power down.
_EXP2 = tuple(math.log(2) ** n / math.factorial(n) for n in range(6, -1, -1))
_ARTANH = tuple(1 / (2 * n + 1) for n in range(4, -1, -1))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(6, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(6, -1, -1))


@kernel
def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """Odd and even powers are summed apart, which halves the wait for the result."""
    square = x * x
    leading, trailing = (
        square * coefficients[0] + coefficients[2],
        repeat(np.float32(coefficients[1]), x),
    )
    for index in range(3, len(coefficients), 2):
        trailing = trailing * square + coefficients[index]
        leading = leading * square + coefficients[index + 1]
    return leading + trailing * x


@kernel
def exp2(x: Any) -> Any:
    """Return 2^x for x <= 0, but at least 2^-100."""
    x = maximum(x, -100.0)
    whole = x + _ROUNDER
    power = _polynomial(x - (whole - _ROUNDER), _EXP2)
    scale = reinterpret(whole, np.int32) << 23
    return reinterpret(reinterpret(power, np.int32) + scale, np.float32)


@kernel
def log(x: Any) -> Any:
    """Return the natural logarithm of positive numbers."""
    bits = reinterpret(x, np.int32) + ((127 << 23) - _ROOT_HALF)
    near_one = reinterpret((bits & (2**23 - 1)) + _ROOT_HALF, np.float32)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    exponent = convert((bits >> 23) - 127, np.float32)
    return exponent * math.log(2) + (ratio + ratio) * _polynomial(ratio * ratio, _ARTANH)


@kernel
def sine_and_cosine(angle: Any) -> Any:
    """Return both for angles from -pi / 2 to pi / 2."""
    square = angle * angle
    return angle * _polynomial(square, _SINE), _polynomial(square, _COSINE)
