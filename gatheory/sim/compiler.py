"""Steps: dataclasses whose `run` method is compiled, and which call each other by address.

Each step is compiled on first use and cached on disk by itself. So a run pays only for the
operators that it has, and the loop that performs the steps never branches on what they are.
"""

import ctypes
import hashlib
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import cfunc, config, types
from numba.core.cgutils import alloca_once
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, register_jitable

from gatheory.sim.structs import WORD, Constant, Shape, numba_type

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, and can raise nothing.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_ADDRESSES = np.dtype(np.int64)
_MARGIN = [0] * 8  # keeps another thread's memory out of a record's cache lines


class Step:
    """A piece of a run. A subclass is a dataclass of all that it reads and writes."""

    def run(self) -> None:
        """Do the work. This is compiled, and never called from Python."""
        raise NotImplementedError

    def complaint(self) -> Exception | None:
        """Return what to raise if this step has called `halt`, or None if that is no error."""
        return None


Steps = list[Step]


def kernel(function: _Function) -> _Function:
    """Make a function callable from compiled code, where it is inlined."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def subroutine(function: _Function) -> _Function:
    """Like `kernel`, for code that is too large or too rare to copy into each caller."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


@intrinsic
def never_inline(typing: Any) -> Any:
    """Call this in a `subroutine` that needs all the registers, and so suffers from a copy."""
    return types.void(), lambda _, builder, *__: builder.function.attributes.add("noinline")


@intrinsic
def rarely(typing: Any, condition: Any) -> Any:
    """Return a condition, and have the code that it guards put out of the way."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = args[0].type
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [flag], ir.FunctionType(flag, [flag] * 2)
        )
        return builder.call(expect, [args[0], flag(0)])

    return types.boolean(types.boolean), code


@intrinsic
def halt(typing: Any, step: Any) -> Any:
    """Mark a step, so that `perform` goes no further once it returns."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(WORD(1), builder.gep(args[0], [WORD(1)]))

    return types.void(step), code


@intrinsic
def _halts(typing: Any, address: Any) -> Any:
    """Run the step at an address. Its header holds its code, then the mark of `halt`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        step = builder.inttoptr(args[0], WORD.as_pointer())
        arguments = [types.CPointer(types.int64)]
        kind = context.call_conv.get_function_type(types.void, arguments).as_pointer()
        method = builder.inttoptr(builder.load(step), kind)
        builder.call(
            method, [*(alloca_once(builder, x.pointee) for x in kind.pointee.args[:-1]), step]
        )
        return builder.load(builder.gep(step, [WORD(1)]))

    return types.int64(address), code


@kernel
def perform(steps: Any) -> bool:
    """Run some steps in order. Return False as soon as one halts."""
    index = 0
    while steps[index]:
        if _halts(steps[index]):
            return False
        index += 1
    return True


class Program:
    """A step and all that it refers to, compiled and laid out in memory, for one thread."""

    def __init__(self, step: Step) -> None:
        self._packed: dict[int, tuple[int, Shape]] = {}
        self._steps: list[tuple[Step, int]] = []
        self._memory: list[object] = []
        self._address, shape = self._pack(step)
        self._entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(compiled(shape).address)

    def run(self) -> None:
        """Run without the GIL, and raise the complaint of a step that halted."""
        self._entry(self._address)
        for step, address in self._steps:
            if ctypes.c_int64.from_address(address + 8).value and (error := step.complaint()):
                raise error

    def _pack(self, record: Any) -> tuple[int, Shape]:
        if id(record) not in self._packed:
            words, shapes = [], []
            for name, annotation in _fields(record.__class__):
                word, shape = self._member(getattr(record, name), annotation)
                words.append(word)
                shapes.append(shape)
            shape = (type(record), *shapes)
            code = _inner_address(compiled(shape)) if isinstance(record, Step) else 0
            address = self._place([code, 0, *words])
            self._packed[id(record)] = address, shape
            self._memory.append(record)
            if isinstance(record, Step):
                self._steps.append((record, address))
        return self._packed[id(record)]

    def _member(self, value: Any, annotation: Any) -> tuple[int, Shape]:
        if annotation is Constant:
            return 0, int(value)
        if annotation is float:
            return struct.unpack("q", struct.pack("d", value))[0], "float"
        if annotation is int or annotation is bool:
            return int(value), "int"
        if isinstance(value, np.ndarray):
            return value.ctypes.data, value.dtype
        if isinstance(value, list):
            return self._place([*(self._pack(step)[0] for step in value), 0]), _ADDRESSES
        return self._pack(value)

    def _place(self, words: list[int]) -> int:
        memory = array("q", _MARGIN + words + _MARGIN)
        self._memory.append(memory)
        return memory.buffer_info()[0] + 8 * len(_MARGIN)


@cache
def _fields(kind: Any) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in fields(kind)]


@contextmanager
def compiling(*, vectorise: bool) -> Iterator[None]:
    """Compile even under NUMBA_DISABLE_JIT: the kernels have no meaning as plain Python."""
    with global_compiler_lock:
        settings = config.DISABLE_JIT, config.LOOP_VECTORIZE
        config.DISABLE_JIT, config.LOOP_VECTORIZE = False, vectorise
        try:
            yield
        finally:
            config.DISABLE_JIT, config.LOOP_VECTORIZE = settings


@cache
def compiled(shape: Any) -> Any:
    """Return the machine code of a step, from the disk cache if it is there."""
    with compiling(vectorise=False):  # A loop that is left scalar is meant to be.
        return _compiled_once(shape)


@cache  # Inside the lock, so that two threads neither compile twice nor drop code in use.
def _compiled_once(shape: Any) -> Any:
    step = numba_type(shape)
    function = FunctionType(shape[0].run.__code__, shape[0].run.__globals__)
    # Numba names cache files after the function, and notices edits to its own file only. So the
    # name holds the step's type, and a digest of every file that compiled code can come from.
    function.__qualname__ = f"{step}_{_source_digest()}"
    try:
        return cfunc(types.void(step), cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable.
        return cfunc(types.void(step), **_OPTIONS)(function)


@cache
def _inner_address(code: Any) -> int:
    """Return the function inside a C wrapper. Steps call that, and save a call each."""
    with global_compiler_lock:
        return code._library.get_pointer_to_function(code.native_name.removeprefix("cfunc."))


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    files = sorted([*package.glob("sim/**/*.py"), package / "model/schedules.py"])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
