"""Normal and binomial random numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.streams import advance, close_lanes, next_uniform, open_lanes
from gatheory.sim.vector.arrays import LANES, Words
from gatheory.sim.vector.functions import log, sine_and_cosine
from gatheory.sim.vector.primitives import (
    below,
    convert,
    halves,
    join,
    largest,
    load,
    maximum,
    popcount,
    reinterpret,
    repeat,
    square_root,
    store,
    where,
)

_MOST_TOSSES = 1024  # Beyond so many trials, a beta variable halves them sooner than coins do.
_U = np.uint64


@kernel
def add_normals(stream: Words, values: Floats, out: Floats, count: int, deviation: float) -> None:
    """Write `values` plus independent Gaussian noise to `out`, by Box and Muller's method."""
    state = open_lanes(stream)
    for start in range(0, count, 2 * LANES):
        output, state = advance(state)
        sizes, turns = halves(reinterpret(output, np.int32))
        radius = square_root(log((convert(sizes >> 1, np.float32) + 0.5) * 2.0**-31) * -2.0)
        # The angle covers half of the circle, and the spare bit of `sizes` chooses which half.
        radius = reinterpret(reinterpret(radius, np.int32) ^ (sizes << 31), np.float32)
        sine, cosine = sine_and_cosine(convert(turns, np.float32) * (math.pi * 2.0**-32))
        noise = convert(join(radius * sine, radius * cosine), np.float64) * deviation
        store(out, start, load(values, start, noise) + noise)
    close_lanes(stream, state)


@kernel
def binomials(
    stream: Words, trials: int, chances: Floats, count: int, scratch: NDArray[np.int64]
) -> None:
    """Replace each of `chances` by the number of heads in so many `trials`."""
    for start in range(0, count, LANES):
        for lane in range(LANES):
            heads, left, chance = 0, trials * (start + lane < count), chances[start + lane]
            while left > _MOST_TOSSES:
                heads, left, chance = _halve(stream, heads, left, chance)
            scratch[lane], scratch[LANES + lane] = heads, left
            scratch[2 * LANES + lane] = int(min(max(chance, 0.0), 1 - 2.0**-53) * 2.0**63)
        tossed = _toss(stream, load(scratch, LANES, LANES), load(scratch, 2 * LANES, LANES))
        store(
            chances, start, convert(convert(load(scratch, 0, LANES) + tossed, np.int32), np.float64)
        )


@kernel
def _toss(stream: Words, left: Any, digits: Any) -> Any:
    """Half of the trials that are left take the next binary digit of the chance as their result."""
    state, heads = open_lanes(stream), repeat(0, LANES)
    while largest(left):
        taking, digits = repeat(0, LANES), digits << 1
        for done in range(0, largest(left), 64):
            output, state = advance(state)
            spare = maximum(repeat(done + 64, LANES) - left, 0)
            taking = taking + popcount(
                where(below(spare, 64), reinterpret(output, np.int64) >> spare, 0)
            )
        heads, left = heads + where(below(digits, 0), taking, 0), left - taking
    close_lanes(stream, state)
    return heads


@subroutine
def _halve(stream: Words, heads: int, trials: int, chance: float) -> tuple[int, int, float]:
    """The middle one of so many uniform numbers is a beta variable, and settles half of them."""
    lower = trials // 2 + 1
    middle = _gamma(stream, lower)
    middle /= middle + _gamma(stream, trials + 1 - lower)
    if middle < chance:
        return heads + lower, trials - lower, (chance - middle) / (1 - middle)
    return heads, lower - 1, chance / middle


@kernel
def _gamma(stream: Words, shape: int) -> float:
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
