"""Compile a user's function so that it raises where Python's integers would outgrow 64 bits."""

import operator
from collections.abc import Callable
from typing import Any

from numba import njit, types
from numba.core import compiler, compiler_machinery, ir, ir_utils, typed_passes
from numba.extending import overload

# Far enough below 2^63 that a thousand such results can still be added.
_LARGEST = 2.0**53


def _guard(too_large: Callable[[float, float], bool]) -> Callable[[Any, Any], None]:
    """Return a function for compiled code, which raises on whole operands that are too large."""
    test = njit(too_large)

    def guard(left: Any, right: Any) -> None:
        raise NotImplementedError

    @overload(guard, strict=False)
    def _compiled(left: Any, right: Any) -> Any:
        def check(left: Any, right: Any) -> None:
            if test(float(left), float(right)):
                raise OverflowError

        whole = all(isinstance(each, types.Integer | types.Boolean) for each in (left, right))
        return check if whole else lambda left, right: None

    return guard


_PRODUCT = _guard(lambda a, b: abs(a * b) > _LARGEST)
_SHIFT = _guard(lambda a, b: b > 62 or abs(a * 2**b) > _LARGEST)
_POWER = _guard(lambda a, b: b < 0 or abs(a**b) > _LARGEST)  # Numba would round 2 ** -1 to 0.
_GUARDS = {
    operator.mul: _PRODUCT,
    operator.imul: _PRODUCT,
    operator.lshift: _SHIFT,
    operator.ilshift: _SHIFT,
    operator.pow: _POWER,
    operator.ipow: _POWER,
}


def _guard_for(value: Any, code: Any) -> Callable[[Any, Any], None] | None:
    def is_allele(variable: Any) -> bool:
        source = ir_utils.guard(ir_utils.get_definition, code, variable)
        return _is(source, "getitem", "static_getitem") and source.value.name in code.arg_names

    # An allele is a NumPy integer, whose arithmetic is the same in Python. This keeps sums quick.
    if not _is(value, "binop", "inplace_binop") or is_allele(value.lhs) or is_allele(value.rhs):
        return None
    return _GUARDS.get(value.fn)


def _is(value: Any, *operations: str) -> bool:
    return isinstance(value, ir.Expr) and value.op in operations


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _InsertGuards(compiler_machinery.FunctionPass):
    _name = "gatheory_overflow_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                value, place = statement.value, statement.loc
                if guard := _guard_for(value, state.func_ir):
                    name, unused = (block.scope.make_temp(place) for _ in range(2))
                    call = ir.Expr.call(name, (value.lhs, value.rhs), (), place)
                    at = next(i for i, each in enumerate(block.body) if each is statement)
                    block.body[at:at] = [
                        ir.Assign(ir.Global("guard", guard, place), name, place),
                        ir.Assign(call, unused, place),
                    ]
        return True


class _Guarded(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        at = [each for each, _ in passes.passes].index(typed_passes.NopythonTypeInference)
        passes.add_pass_after(_InsertGuards, passes.passes[at - 1][0])
        passes.finalize()
        return [passes]


def guarded(function: Callable[..., Any]) -> Any:
    """Return `function` for Numba, with its indices, products, powers and shifts checked."""
    return njit(boundscheck=True, pipeline_class=_Guarded)(function)
