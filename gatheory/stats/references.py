"""Stored curves: `# key: JSON` lines, a CSV table with one row a point, and a checksum.

Format 1 holds means, which is all that the simulator keeps of its runs. Format 2 holds
distributions.
"""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

import gatheory
from gatheory.model.curves import Curves, Estimate, Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.files import write_atomically
from gatheory.stats.distributions import Distribution

_MEANS, _DISTRIBUTIONS = 1, 2
# Means are stored to ten digits; this is the relative tolerance that covers the rounding.
ROUNDING = 1e-8

_TITLE = "# gatheory reference, format "
_CHECKSUM = "# sha256: "


def write_reference(path: Path, curves: Curves) -> None:
    """Store mean curves with their provenance, replacing any old file atomically."""
    table = [["curve", "x", "mean", "se", "skew"]]
    for name, estimate in curves.items():
        rows = np.column_stack([estimate.axis, estimate.mean, estimate.se, estimate.skew])
        if not np.isfinite(rows).all():
            raise GatheoryError(f"cannot store {path}: {name} holds NaN or infinity")
        for x, mean, se, skew in rows:
            table.append([name, f"{x:.10g}", f"{mean:.10g}", f"{se:.3g}", f"{skew:.2g}"])
    _write(path, _MEANS, {**curves.provenance, "runs": next(iter(curves.values())).runs}, table)


def write_distributions(path: Path, curves: Mapping[str, Distribution]) -> None:
    """Store the distributions of curves with the same runs, replacing any old file atomically."""
    first = next(iter(curves.values()))
    ranks = first.ranks.tolist()
    columns = (f"{part}_{rank}" for part in ("value", "below", "above") for rank in ranks)
    table: list[list[Any]] = [["curve", "x", *columns]]
    for name, curve in curves.items():
        points = zip(
            curve.cuts.T.tolist(), np.vstack([curve.below, curve.above]).T.tolist(), strict=True
        )
        table += ([name, x, *cuts, *counts] for x, (cuts, counts) in enumerate(points))
    rounding = {name: curve.rounding for name, curve in curves.items()}
    _write(path, _DISTRIBUTIONS, {"runs": first.runs, "ranks": ranks, "rounding": rounding}, table)


def read_reference(path: Path, **made_for: Any) -> Curves:
    """Load mean curves. Say so if they are missing, damaged or not `made_for` these values."""
    stored = read_any_reference(path, **made_for)
    if not isinstance(stored, Curves):
        raise GatheoryError(f"reference {path} is stale: it holds distributions, not means")
    return stored


def read_any_reference(path: Path, **made_for: Any) -> Curves | dict[str, Distribution]:
    """Load whatever a reference holds, with the same checks."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        raise GatheoryError(f"reference {path} is missing") from None
    except OSError as error:
        raise GatheoryError(f"reference {path} cannot be read: {error.strerror}") from None
    title, *lines = _verified_lines(path, text)
    table_start = next(index for index, line in enumerate(lines) if not line.startswith("#"))
    entries = (line.removeprefix("# ").split(": ", 1) for line in lines[:table_start])
    header = {key: value if key == "experiment" else json.loads(value) for key, value in entries}
    for key, wanted in made_for.items():
        if header.get(key) != wanted:
            raise GatheoryError(
                f"reference {path} is stale: it was made for {key} {header.get(key)}, "
                f"but this test has {wanted}"
            )
    tables = {
        name: np.array([row[1:] for row in rows], float).T
        for name, rows in groupby(csv.reader(lines[table_start + 1 :]), key=lambda row: row[0])
    }
    number = int(title.removeprefix(_TITLE))
    return _means(header, tables) if number == _MEANS else _distributions(header, tables)


def _means(header: dict[str, Any], tables: dict[str, Floats]) -> Curves:
    estimates = {
        name: Estimate(axis, mean, se, skew, int(header["runs"]))
        for name, (axis, mean, se, skew) in tables.items()
    }
    return Curves(estimates, header)


def _distributions(header: dict[str, Any], tables: dict[str, Floats]) -> dict[str, Distribution]:
    curves, runs, ranks = {}, header["runs"], np.array(header["ranks"])
    for name, table in tables.items():
        cuts, below, above = np.split(table[1:], 3)
        rounding = header["rounding"][name]
        curves[name] = Distribution(
            runs, ranks, cuts, below.astype(int), above.astype(int), rounding
        )
    return curves


def _write(path: Path, number: int, header: dict[str, Any], table: Iterable[list[Any]]) -> None:
    _refuse_another_file(path)
    text = io.StringIO()
    text.write(f"{_TITLE}{number}\n")
    header = {**header, "version": gatheory.__version__}
    text.writelines(f"# {key}: {_as_json(key, value)}\n" for key, value in header.items())
    csv.writer(text, lineterminator="\n").writerows(table)
    body = text.getvalue()
    write_atomically(path, f"{body}{_CHECKSUM}{_digest(body)}\n", make_folder=True)


def _refuse_another_file(path: Path) -> None:
    """A damaged reference may be replaced, but a file that never was one is someone's data."""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        if _TITLE not in (start := file.read(1000)) and not _TITLE.startswith(start):
            raise GatheoryError(
                f"{path} exists and is no gatheory reference, so it is not replaced; move or "
                "delete it, or give the check another name="
            )


def _verified_lines(path: Path, text: str) -> list[str]:
    title = text.partition("\n")[0]
    number = title.removeprefix(_TITLE)
    if title.startswith(_TITLE) and number.isdecimal() and int(number) > _DISTRIBUTIONS:
        raise GatheoryError(
            f"reference {path} has the newer format {number}, and this release reads up to "
            f"format {_DISTRIBUTIONS}; upgrade pytest-gatheory"
        )
    if not (title.startswith(_TITLE) or _TITLE.startswith(title)):
        raise GatheoryError(f"reference {path} is damaged: it does not start with {_TITLE!r}")
    body, found, checksum = text.rpartition(_CHECKSUM)
    if not found or len(checksum.strip()) < len(_digest("")):
        raise GatheoryError(f"reference {path} is truncated: its closing checksum is missing")
    if checksum.strip() != _digest(body):
        raise GatheoryError(f"reference {path} was edited or damaged: its checksum does not match")
    return body.removesuffix("\n").split("\n")


def _as_json(key: str, value: Any) -> str:
    return value if key == "experiment" else json.dumps(value)  # An experiment is JSON already.


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
