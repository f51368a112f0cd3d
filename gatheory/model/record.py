"""Frozen records whose annotations are checked, whether built in Python or read from a file."""

import reprlib
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self, get_args

import msgspec
from msgspec import Meta

from gatheory.model.errors import GatheoryError, unknown

# The eighth power of a phenotype, which the error of k4 needs, must fit in a double.
LARGEST_NUMBER = 1e20

Count = Annotated[int, Meta(ge=0, le=10**7, description="a whole number from 0 to 10,000,000")]
Size = Annotated[int, Meta(ge=1, le=10**7, description="a whole number from 1 to 10,000,000")]
Probability = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
NonNegative = Annotated[float, Meta(ge=0, le=LARGEST_NUMBER, description="a number from 0 to 1e20")]
Real = Annotated[
    float, Meta(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER, description="a number from -1e20 to 1e20")
]
Seed = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]
Flag = Annotated[bool, Meta(description="true or false")]


def checked(name: str, value: Any, annotation: Any) -> Any:
    """Return `value` as the plain type that `annotation` describes, or say why it is not one."""
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy scalars and arrays
    if isinstance(plain, list | tuple | range):
        plain = [item.tolist() if hasattr(item, "tolist") else item for item in plain]
    whole = [int(plain)] if isinstance(plain, float) and plain.is_integer() else []  # such as 1e2
    for reading in (plain, *whole):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(reading, annotation)
    raise GatheoryError(f"{name} must be {_description(annotation)}; got {reprlib.repr(value)}")


def _description(annotation: Any) -> str:
    if hasattr(annotation, "__metadata__"):
        return annotation.__metadata__[0].description
    if isinstance(annotation, type):
        return f"{annotation.__name__}(...)"
    members = (member for member in get_args(annotation) if member is not type(None))
    return " or ".join(map(_description, members))


_fields = cache(msgspec.structs.fields)


class Record(msgspec.Struct, frozen=True):
    """An immutable, hashable set of parameters."""

    def __post_init__(self) -> None:
        for field in _fields(type(self)):
            value = checked(field.name, getattr(self, field.name), field.type)
            msgspec.structs.force_setattr(self, field.name, value)
        self._check()

    def _check(self) -> None:
        """Refuse fields that are valid alone but not together."""

    def but(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed: `experiment.but(population=50)`."""
        for name in changes.keys() - self.__struct_fields__:
            raise GatheoryError(unknown("setting", name, self.__struct_fields__))
        return type(self)(**msgspec.structs.asdict(self) | changes)

    def to_json(self) -> str:
        """Return one line of JSON, laid out like the experiment file, without default values."""
        return msgspec.json.encode(self._as_table()).decode()

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self._settings().items())
        return f"{type(self).__name__}({', '.join(settings)})"

    def _settings(self) -> dict[str, Any]:
        # msgspec would omit defaults by identity, and equal records must give equal text:
        # random streams and references are keyed on it.
        values = ((field, getattr(self, field.name)) for field in _fields(type(self)))
        return {field.name: value for field, value in values if value != field.default}

    def _as_table(self) -> dict[str, Any]:
        table: dict[str, Any] = {"kind": self.kind()} if isinstance(self, Variant) else {}
        for name, value in self._settings().items():
            table[name] = value._as_table() if isinstance(value, Record) else value
        return table


class Variant(Record, frozen=True, tag_field="kind"):
    """A record that a file selects with its `kind` key."""

    @classmethod
    def kind(cls) -> str:
        """Return the name of this variant in experiment files."""
        return str(cls.__struct_config__.tag)
