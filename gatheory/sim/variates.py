"""Normal and binomial random numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.streams import Stream, next_uniform, random_lanes, random_words
from gatheory.sim.vector.arrays import LANES
from gatheory.sim.vector.functions import log, sine_and_cosine
from gatheory.sim.vector.primitives import (
    below,
    convert,
    halves,
    join,
    load,
    maximum,
    popcount,
    reinterpret,
    repeat,
    square_root,
    store,
    tail,
    where,
)

_MOST_TOSSES = 1024  # Beyond so many trials, a beta variable halves them sooner than coins do.
_AT_ONCE = 16  # binomial numbers
SCRATCH_WORDS = 2 * _AT_ONCE


@kernel
def add_normals(stream: Stream, values: Floats, out: Floats, count: int, deviation: float) -> None:
    """Write `values` plus independent Gaussian noise to `out`, by Box and Muller's method."""
    for start in range(0, count, 2 * LANES):
        sizes, turns = halves(reinterpret(random_lanes(stream), np.int32))
        radius = square_root(log((convert(sizes >> 1, np.float32) + 0.5) * 2.0**-31) * -2.0)
        # The angle covers half of the circle, and the spare bit of `sizes` chooses which half.
        radius = reinterpret(reinterpret(radius, np.int32) ^ (sizes << 31), np.float32)
        sine, cosine = sine_and_cosine(convert(turns, np.float32) * (math.pi * 2.0**-32))
        noise = convert(join(radius * sine, radius * cosine), np.float64) * deviation
        store(out, start, load(values, start, noise) + noise)


@kernel
def binomials(
    stream: Stream, trials: int, chances: Floats, count: int, scratch: NDArray[np.int64]
) -> None:
    """Replace each of `chances` by the number of heads in so many `trials`."""
    left, digits = scratch, tail(scratch, _AT_ONCE)
    for start in range(0, count, _AT_ONCE):
        for lane in range(_AT_ONCE):
            heads, rest, chance = 0, trials * (start + lane < count), chances[start + lane]
            while rest > _MOST_TOSSES:
                heads, rest, chance = _halve(stream, heads, rest, chance)
            chances[start + lane], left[lane] = heads, rest
            digits[lane] = int(min(max(chance, 0.0), 1 - 2.0**-53) * 2.0**63)
        tossed = _toss(stream, load(left, 0, _AT_ONCE), load(digits, 0, _AT_ONCE))
        store(
            chances,
            start,
            load(chances, start, tossed) + convert(convert(tossed, np.int32), np.float64),
        )


@kernel
def _toss(stream: Stream, left: Any, digits: Any) -> Any:
    """Half of the trials that are left take the next binary digit of the chance as their result."""
    heads = repeat(0, left)
    while below(repeat(0, left), left):
        untossed, digits = left, digits << 1
        taking = repeat(0, left)
        while True:
            tosses = reinterpret(load(random_words(stream, _AT_ONCE), 0, left), np.int64)
            beyond = where(below(untossed, 64), repeat(-1, left) << untossed, 0)
            taking = taking + popcount(tosses & (beyond ^ -1))
            if not below(repeat(64, left), untossed):
                break
            untossed = maximum(untossed - 64, 0)
        heads, left = heads + where(below(digits, 0), taking, 0), left - taking
    return heads


@subroutine
def _halve(stream: Stream, heads: int, trials: int, chance: float) -> tuple[int, int, float]:
    """The middle one of so many uniform numbers is a beta variable, and settles half of them."""
    lower = trials // 2 + 1
    middle = _gamma(stream, lower)
    middle /= middle + _gamma(stream, trials + 1 - lower)
    if middle < chance:
        return heads + lower, trials - lower, (chance - middle) / (1 - middle)
    return heads, lower - 1, chance / middle


@kernel
def _gamma(stream: Stream, shape: int) -> float:
    """Marsaglia and Tsang's method, on a normal number from the polar method."""
    d = shape - 1 / 3
    while True:
        x, y = 2 * next_uniform(stream) - 1, 2 * next_uniform(stream) - 1
        radius = x * x + y * y
        if 0 < radius < 1:
            x *= math.sqrt(-2 * math.log(radius) / radius)
            root = 1 + x / math.sqrt(9 * d)
            v = root * root * root
            if v > 0 and math.log(next_uniform(stream)) < x * x / 2 + d * (1 - v + math.log(v)):
                return d * v
