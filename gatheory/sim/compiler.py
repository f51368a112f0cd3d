"""How kernels are compiled, and why Numba's disk cache can never serve a stale one."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts on every array they touch.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _source_digest() -> str:
    package = Path(__file__).parent.parent
    files = sorted([*package.glob("sim/*.py"), *package.glob("model/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


_SOURCE_DIGEST = _source_digest()


def kernel(function: _Function) -> _Function:
    """Make a function callable from compiled code, where it is inlined."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def subroutine(function: _Function) -> _Function:
    """Like `kernel`, for code that is too large or too rare to copy into each caller."""
    return register_jitable(**_OPTIONS)(function)


def entry_point(function: _Function) -> _Function:
    """Compile a function for Python to call, without the GIL and cached on disk.

    Numba notices edits to the function's own file only. It names cache files after the
    function, so the name gets a digest of every file that compiled code can come from.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        return njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable.
        return njit(nogil=True, **_OPTIONS)(function)
