"""The report: a page that works offline, its figures, and the same results as JSON."""

import platform
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from gatheory import __version__
from pytest_gatheory import results as wording
from pytest_gatheory.results import Plate, Result
from pytest_gatheory.settings import PREFIX, Settings


@dataclass(frozen=True)
class _Entry:
    """A result on the page. `picture` is the path of its diagnostics, if they were drawn."""

    result: Result
    anchor: str
    picture: str


def draw_report(
    results: list[Result], settings: Settings, selection: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content. The page comes last."""
    versions = {"python": platform.python_version(), "pytest-gatheory": __version__}
    versions |= {name: version(name) for name in ("numba", "numpy", "scipy", "pytest")}
    run = {
        "seed": settings.seed,
        "profile": settings.profile,
        "alpha": settings.alpha,
        "versions": versions,
        "command": settings.command(*selection),
    }
    entries = []
    for result, anchor in zip(results, _anchors(results), strict=True):
        svg = result.diagnostics if result.shipped else _users_diagnostics(result)
        entries.append(_Entry(result, anchor, f"figures/{anchor}.svg" if svg else ""))
        if svg:
            yield entries[-1].picture, svg.encode()
    by_name = {result.plate.name: result.plate for result in results if result.plate}
    plates = sorted(by_name.values(), key=lambda plate: (plate.number, plate.name))
    figures = [_figure_record(plate) for plate in plates]
    for plate, record in zip(plates, figures, strict=True):
        yield record["figure"], plate.svg.encode()
        yield record["data"], plate.csv.encode()
    records = [_result_record(entry) for entry in entries]
    yield "results.json", msgspec.json.encode({**run, "figures": figures, "results": records})
    pages = Environment(
        loader=PackageLoader("pytest_gatheory", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html.jinja")
    yield "index.html", page.render(run, entries=entries, plates=plates, wording=wording).encode()


def _users_diagnostics(result: Result) -> str:
    """Draw now, since within a user's test their fixtures and patches would be in the way."""
    if result.verdict is None:
        return ""
    from pytest_gatheory.pictures import diagnostics

    return diagnostics(result)


def _figure_record(plate: Plate) -> dict[str, Any]:
    return {
        "name": plate.name,
        "number": plate.number,
        "in_paper": plate.in_paper or None,
        "caption": plate.caption,
        "figure": f"figures/{plate.name}.svg",
        "data": f"figures/{plate.name}.csv",
    }


def _result_record(entry: _Entry) -> dict[str, Any]:
    result = entry.result
    record = {"outcome": result.outcome, "evidence": result.evidence, "figure": entry.picture}
    record |= msgspec.structs.asdict(result)
    del record["diagnostics"]
    return record | {"plate": result.plate and result.plate.name}


def _anchors(results: list[Result]) -> list[str]:
    """Return a distinct name for each result that is safe in a path and in a link."""
    anchors, seen = [], Counter[str]()
    for result in results:
        name = re.sub(r"[^A-Za-z0-9_]+", "-", result.id.removeprefix(PREFIX)).strip("-")[-100:]
        if not result.shipped:
            name += f"-{zlib.crc32(result.id.encode()):08x}"
        seen[name] += 1
        anchors.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return anchors
