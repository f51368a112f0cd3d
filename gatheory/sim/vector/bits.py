"""Two operations that AVX-512 has instructions for, and other processors must do another way."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gatheory.sim.compiler import kernel
from gatheory.sim.vector.arrays import LANES, Words, zeros
from gatheory.sim.vector.primitives import (
    join,
    load,
    popcount,
    reinterpret,
    repeat,
    tail,
    total,
    where,
)

_HALF = LANES // 2

# Row b has -1 in lane i where bit i of the byte b is set.
BYTE_LANES = zeros(256 * 8, np.int32)
BYTE_LANES[: 256 * 8] = -np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").astype(
    np.int32
)


@intrinsic
def _has_avx512(typing: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, _, features = context.codegen().magic_tuple()
        return context.get_constant(types.boolean, "+avx512vpopcntdq" in features)

    return types.boolean(), code


@kernel
def ones_in_two_rows(words: Words, first: int, stride: int) -> int:
    """Count the set bits of two rows of whole vectors: the second's count is in the upper half."""
    wide, narrow, ones, more = repeat(np.uint64(0), LANES), repeat(np.uint64(0), _HALF), 0, 0
    for offset in range(0, stride, LANES):  # In this form, a constant stride unrolls it.
        at = first + offset
        if _has_avx512():
            wide = (
                wide
                + popcount(load(words, at, wide))
                + (popcount(load(words, at + stride, wide)) << 32)
            )
        else:  # The scalar and the vector units each take a row.
            narrow = (
                narrow
                + popcount(load(words, at, narrow))
                + popcount(load(words, at + _HALF, narrow))
            )
            for word in range(_HALF):
                ones += popcount(words[at + stride + word])
                more += popcount(words[at + stride + _HALF + word])
    return total(wide) + total(narrow) + ((ones + more) << 32)


@kernel
def add_where_set(sums: Any, value: int, words: Words, index: int, table: NDArray[np.int32]) -> Any:
    """Add `value` to those of 64 lanes whose bit is set in one word. `table` is `BYTE_LANES`."""
    if _has_avx512():
        return where(words[index], sums + value, sums)
    octets = reinterpret(tail(words, index), np.uint8)
    return sums + (join(_spread(table, octets), _spread(table, tail(octets, 4))) & value)


@kernel
def _spread(table: NDArray[np.int32], octets: NDArray[np.uint8]) -> Any:
    first = join(load(table, 8 * octets[0], 8), load(table, 8 * octets[1], 8))
    return join(first, join(load(table, 8 * octets[2], 8), load(table, 8 * octets[3], 8)))
