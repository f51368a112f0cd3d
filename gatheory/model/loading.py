"""Read an experiment from a TOML file."""

import os
import reprlib
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from gatheory.model.errors import GatheoryError, unknown
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import Crossover, Mutation, Selection
from gatheory.model.problems import Custom, Problem
from gatheory.model.record import Record
from gatheory.model.survival import Survival

_Built = TypeVar("_Built", bound=Record)
_VARIANTS = {
    "problem": Problem,
    "selection": Selection,
    "crossover": Crossover,
    "mutation": Mutation,
    "survival": Survival,
}


def load_experiment(path: str | os.PathLike[str]) -> Experiment:
    """Read and validate an experiment file. Letter case in keys and names does not matter."""
    try:
        table = _lower_case(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        for name, value in table.items():
            plain_rate = name == "mutation" and not isinstance(value, dict)
            if name in (*_VARIANTS, "noise") and not plain_rate:
                table[name] = _section(name, value)
        return _build(Experiment, table)
    except OSError as error:
        raise GatheoryError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise GatheoryError(f"{path}: not UTF-8 text ({error}); save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise GatheoryError(f"{path}: not valid TOML: {error}") from None
    except GatheoryError as error:
        raise GatheoryError(f"{path}: {error}") from None


def _lower_case(value: Any) -> Any:
    if not isinstance(value, dict):
        return value.lower() if isinstance(value, str) else value
    table = {}
    for key, item in value.items():
        if key.lower() in table:
            raise GatheoryError(f"key {key!r} is given twice, in different letter case")
        table[key.lower()] = _lower_case(item)
    return table


def _section(name: str, table: Any) -> Record:
    if not isinstance(table, dict):
        raise GatheoryError(f"{name} must be a table, written [{name}]; got {reprlib.repr(table)}")
    try:
        if name == "noise":
            return _build(Noise, table)
        kinds = {variant.kind(): variant for variant in get_args(_VARIANTS[name])}
        if "kind" not in table:
            raise GatheoryError(f"missing key 'kind'; allowed kinds: {', '.join(kinds)}")
        kind = str(table.pop("kind"))
        if kind not in kinds:
            raise GatheoryError(unknown("kind", kind, kinds))
        if kinds[kind] is Custom:
            raise GatheoryError("a file cannot hold a function; use gt.Custom in Python")
        return _build(kinds[kind], table)
    except GatheoryError as error:
        raise GatheoryError(f"[{name}] {error}") from None


def _build(record: type[_Built], table: dict[str, Any]) -> _Built:
    fields = {field.name: field for field in msgspec.structs.fields(record)}
    for key in table:
        if key not in fields:
            raise GatheoryError(unknown("key", key, fields))
    missing = [repr(key) for key, field in fields.items() if field.required and key not in table]
    if missing:
        raise GatheoryError(f"missing key {', '.join(missing)}")
    return record(**table)
