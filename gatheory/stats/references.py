"""Stored curves, format 1: `# key: JSON` lines, a CSV table with one row a point, a checksum."""

import csv
import hashlib
import io
import json
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

import gatheory
from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError
from gatheory.model.files import write_atomically

FORMAT = 1
# Means are stored to ten digits; this is the relative tolerance that covers the rounding.
ROUNDING = 1e-8

_TITLE = "# gatheory reference, format "
_CHECKSUM = "# sha256: "
_COLUMNS = ["curve", "x", "mean", "se", "skew"]


def write_reference(path: Path, curves: Curves) -> None:
    """Store curves with their provenance, replacing any old file atomically."""
    runs = next(iter(curves.values())).runs
    header = {**curves.provenance, "runs": runs, "version": gatheory.__version__}
    text = io.StringIO()
    text.write(f"{_TITLE}{FORMAT}\n")
    text.writelines(f"# {key}: {_as_json(key, value)}\n" for key, value in header.items())
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for name, estimate in curves.items():
        rows = np.column_stack([estimate.axis, estimate.mean, estimate.se, estimate.skew])
        if not np.isfinite(rows).all():
            raise GatheoryError(f"cannot store {path}: {name} holds NaN or infinity")
        for x, mean, se, skew in rows:
            writer.writerow([name, f"{x:.10g}", f"{mean:.10g}", f"{se:.3g}", f"{skew:.2g}"])
    body = text.getvalue()
    write_atomically(path, f"{body}{_CHECKSUM}{_digest(body)}\n", make_folder=True)


def read_reference(path: Path, **made_for: Any) -> Curves:
    """Load stored curves. Say so if they are missing, damaged or not `made_for` these values."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        raise GatheoryError(f"reference {path} is missing") from None
    except OSError as error:
        raise GatheoryError(f"reference {path} cannot be read: {error.strerror}") from None
    lines = _verified_lines(path, text)
    table_start = lines.index(",".join(_COLUMNS))
    entries = (line.removeprefix("# ").split(": ", 1) for line in lines[1:table_start])
    header = {key: value if key == "experiment" else json.loads(value) for key, value in entries}
    for key, wanted in made_for.items():
        if header.get(key) != wanted:
            raise GatheoryError(
                f"reference {path} is stale: it was made for {key} {header.get(key)}, "
                f"but this test has {wanted}"
            )
    estimates = {}
    for name, rows in groupby(csv.reader(lines[table_start + 1 :]), key=lambda row: row[0]):
        axis, mean, se, skew = np.array([row[1:] for row in rows], float).T
        estimates[name] = Estimate(axis, mean, se, skew, int(header["runs"]))
    return Curves(estimates, header)


def _verified_lines(path: Path, text: str) -> list[str]:
    title = text.partition("\n")[0]
    number = title.removeprefix(_TITLE)
    if title.startswith(_TITLE) and number.isdecimal() and int(number) > FORMAT:
        raise GatheoryError(
            f"reference {path} has the newer format {number}, and this release reads format "
            f"{FORMAT}; upgrade pytest-gatheory"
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
