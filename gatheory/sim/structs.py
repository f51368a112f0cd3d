"""Hand a dataclass to compiled code as one pointer, to a word for each of its fields.

Compiled code reads a field as Python would. Arrays arrive as bare pointers, without length or
bounds, and a nested dataclass as a pointer to its own words. Numba would otherwise pass seven
words for each array, at every call.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, register_model

# A field that is compiled into the code. Each of its values costs a compilation.
Constant = Annotated[int, "known to the compiler"]

HEADER = 2  # words before the fields, which `compiler` uses
WORD = ir.IntType(64)

# A hashable description of a field's type, and far quicker to make than Numba's own.
Shape = Hashable


class Struct(types.Type):
    """The Numba type of a dataclass. The fields of a frozen one never change."""

    def __init__(self, name: str, members: dict[str, Any], frozen: bool) -> None:
        self.members, self.frozen = members, frozen
        digest = hashlib.sha256(repr(members).encode()).hexdigest()[:12]
        super().__init__(f"{name}_{digest}")


@register_model(Struct)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: Struct) -> None:
        super().__init__(manager, struct, WORD.as_pointer())


@infer_getattr
class _Members(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> Any:
        return struct.members.get(name)


def _place(context: Any, builder: Any, struct: Struct, pointer: Any, name: str) -> Any:
    word = builder.gep(pointer, [WORD(HEADER + list(struct.members).index(name))])
    return builder.bitcast(word, context.get_value_type(struct.members[name]).as_pointer())


@lower_getattr_generic(Struct)
def _read(context: Any, builder: Any, struct: Struct, pointer: Any, name: str) -> Any:
    if isinstance(struct.members[name], types.IntegerLiteral):
        return WORD(struct.members[name].literal_value)
    value = builder.load(_place(context, builder, struct, pointer, name))
    if struct.frozen:  # So a loop may keep it in a register while it writes to arrays.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_setattr_generic(Struct)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, given = signature.args
    if struct.frozen:
        raise TypeError(f"cannot set {name}: {struct} is frozen")
    value = context.cast(builder, args[1], given, struct.members[name])
    builder.store(value, _place(context, builder, struct, args[0], name))


@cache
def numba_type(shape: Shape) -> Any:
    """Return the type that compiled code sees for a shape."""
    match shape:
        case (type() as kind, *members) if is_dataclass(kind):
            named = zip(fields(kind), members, strict=True)
            typed = {field.name: numba_type(member) for field, member in named}
            return Struct(kind.__name__, typed, kind.__dataclass_params__.frozen)  # type: ignore[attr-defined]
        case np.dtype():
            return types.CPointer(from_dtype(shape))
        case int():
            return types.literal(shape)
        case "int":
            return types.int64
        case "float":
            return types.float64
    raise TypeError(f"no compiled type for {shape!r}")
