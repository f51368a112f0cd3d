"""The user's own fitness function: compiled if Numba can, and else called back in Python.

Either way a step calls one address once a generation, so its own cached code never changes.
"""

import ctypes
import hashlib
import math
import reprlib
import warnings
from collections.abc import Callable, Hashable
from dataclasses import InitVar, dataclass, field
from functools import lru_cache
from numbers import Real
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, cfunc, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.record import LARGEST_NUMBER
from gatheory.sim.compiler import Step, compiling, halt
from gatheory.sim.layout import Group, World, pack, stride_of, unpack
from gatheory.sim.overflow import guarded
from gatheory.sim.vector.arrays import LANES, Words, round_up, zeros
from gatheory.sim.vector.primitives import numbered, repeat, store

Fitness = Callable[[Any], float]

# The addresses of the rows, of room for one genome and of the results; then the number of rows.
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_POINTERS = [types.CPointer(kind) for kind in (types.uint64, types.int64, types.float64)]


def users_fitness(fitness: Fitness, world: World, group: Group) -> Step:
    """Return the step that scores a group with `fitness`."""
    caller = _Caller(fitness, world)
    genome = zeros(64 * world.words, np.int64)
    return Score(world, group, caller.quick, caller.in_python, genome, caller)


class _Caller:
    """Keeps alive the code at two addresses, and keeps the exception that Python last raised."""

    def __init__(self, fitness: Fitness, world: World) -> None:
        self._fitness, self._world = fitness, world
        self.failure: Exception | None = None
        with compiling(vectorise=True):
            compiled = _compiled(_Source(_fingerprint(fitness, (), set()), world.length, fitness))
        self._code = compiled, _Callback(self._score_in_python)
        self.in_python: Any = ctypes.cast(self._code[1], ctypes.c_void_p).value
        self.quick: Any = compiled.address if compiled else self.in_python

    def _score_in_python(self, rows: int, room: int, results: int, count: int) -> None:
        words = (ctypes.c_uint64 * self._world.stride * count).from_address(rows)
        out = (ctypes.c_double * count).from_address(results)
        try:
            for index, genome in enumerate(unpack(np.asarray(words), self._world.length)):
                out[index] = 0 if self._world.stop[0] else _checked(self._fitness, genome)
        except Exception as error:  # It cannot pass through compiled code.
            self.failure, out[0] = error, math.nan


def _checked(fitness: Fitness, genome: NDArray[np.uint8]) -> float:
    try:
        value = fitness(genome.astype(np.int64))
    except (Exception, SystemExit) as error:
        raise GatheoryError(f"fitness raised {error!r} {_on(genome)}") from error
    number = value[()] if isinstance(value, np.ndarray) else value
    if not (isinstance(number, Real | np.bool_) and abs(number) <= LARGEST_NUMBER):
        raise GatheoryError(
            f"fitness must return one number from -1e20 to 1e20; got {reprlib.repr(value)} "
            f"{_on(genome)}"
        )
    return float(number)


def _on(genome: NDArray[np.uint8]) -> str:
    return f"on the genome {''.join(map(str, genome[:200]))}{'...' * (len(genome) > 200)}"


@dataclass
class Score(Step):
    """Call the user's code. If its compiled form fails, Python takes over for the rest of the run.

    Python may do better, as after an overflow, and otherwise it tells the cause.
    """

    world: World
    group: Group
    quick: int
    in_python: int
    genome: NDArray[np.int64]
    caller: InitVar[_Caller]
    slow_run: int = -1

    def __post_init__(self, caller: _Caller) -> None:
        self._caller = caller

    def run(self) -> None:
        rows, out, size = self.group.rows, self.group.phenotypes, self.group.size
        while True:
            address = self.in_python if self.slow_run == self.world.clock.run else self.quick
            _call(address, rows, self.genome, out, size)
            usable = True
            for index in range(size):
                usable &= abs(out[index]) <= LARGEST_NUMBER
            if usable:
                return
            if address == self.in_python:
                halt(self)
                return
            self.slow_run = self.world.clock.run

    def complaint(self) -> Exception | None:
        return self._caller.failure


@intrinsic
def _call(typing: Any, address: Any, rows: Any, genome: Any, results: Any, count: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [arg.type for arg in args[1:]]).as_pointer()
        builder.call(builder.inttoptr(args[0], function), args[1:])

    return types.void(address, rows, genome, results, count), code


@dataclass(frozen=True)
class _Source:
    """A function, compared by all that its compiled form would freeze."""

    fingerprint: Hashable
    length: int
    fitness: Fitness = field(compare=False)


def _fingerprint(value: Any, names: tuple[str, ...], visited: set[int]) -> Hashable:
    """Describe a value as Numba sees it. Of a module, that is the attributes with these `names`."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, int | float | complex | str | bytes | None):
        return repr(value)
    if isinstance(value, tuple):
        return type(value), *(_fingerprint(item, names, visited) for item in value)
    if id(value) in visited or not isinstance(value, FunctionType | ModuleType):
        return id(value)
    visited = visited | {id(value)}
    if isinstance(value, ModuleType):
        return _fingerprint(tuple(map(vars(value).get, names)), names, visited)
    names = _names(value.__code__)
    cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
    used = cells, value.__defaults__, tuple(map(value.__globals__.get, names))
    return value.__code__, _fingerprint(used, names, visited)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for item in code.co_consts if isinstance(item, CodeType) for name in _names(item))
    return (*code.co_names, *inner)


@lru_cache(maxsize=64)
def _compiled(source: _Source) -> Any:
    """Return machine code that scores rows, or None if there is none that agrees with Python."""
    plain = getattr(source.fitness, "py_func", source.fitness)
    length, stride = source.length, stride_of(source.length)
    words = round_up(length, 64) // 64
    function = guarded(plain) if isinstance(plain, FunctionType) else plain

    def score(rows: Words, room: NDArray[np.int64], results: Floats, count: int) -> None:
        genome = carray(room, length)
        for index in range(count):
            for word in range(words):
                bits = repeat(np.int64(rows[index * stride + word]), LANES) >> numbered(
                    np.int64, LANES
                )
                for first in range(64 * word, min(64 * word + 64, length), LANES):
                    store(room, first, bits & 1)
                    bits = bits >> LANES
            try:
                results[index] = function(genome)
            except Exception:
                results[index] = math.nan

    with warnings.catch_warnings(action="ignore"):
        try:
            code = cfunc(types.void(*_POINTERS, types.int64))(score)
        except Exception:  # Numba refuses most Python, with errors of many types.
            return None
        return code if _agrees(code, plain, length) else None


def _agrees(code: Any, fitness: Fitness, length: int) -> bool:
    """Try some genomes. Numba differs from Python in places: its random numbers ignore seeds."""
    genomes = np.random.default_rng(0).random((9, length)) < np.linspace(0, 1, 9)[:, None]
    rows, room, results = pack(genomes), zeros(round_up(length, 64), np.int64), np.empty(9)
    _Callback(code.address)(rows.ctypes.data, room.ctypes.data, results.ctypes.data, len(genomes))
    for genome, result in zip(genomes.astype(np.uint8), results, strict=True):
        try:
            expected = _checked(fitness, genome)
        except GatheoryError:
            expected = math.nan
        given_up = not abs(result) <= LARGEST_NUMBER
        if not (given_up or math.isclose(expected, result, rel_tol=1e-9, abs_tol=1e-12)):
            return False
    return True
