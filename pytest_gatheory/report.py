"""The report: a page that works offline, its figures, and the same results as JSON."""

import platform
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from gatheory import __version__
from gatheory.plot.files import render
from gatheory.plot.verdicts import plot_verdict
from pytest_gatheory.claims import REFINED
from pytest_gatheory.results import Result
from pytest_gatheory.settings import PREFIX, Settings

_HEADINGS = {
    "failed": "Failed",
    "reproduced": "Reproduced",
    "breaks down": "Breaks down as the thesis says",
    "differs": "Differs from the thesis",
    "beyond": "This project's own results",
    "holds": "Your own claims",
    "updated": "Updated references",
    "unchanged": "Unchanged from stored references",
}
_ALWAYS_LISTED = ("failed", "reproduced", "breaks down", "differs")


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
        figure = ""
        routine = result.outcome == "unchanged" and result.id.startswith(PREFIX)
        if result.verdict is not None and not routine:
            figure, label = f"figures/{anchor}.svg", _line_label(result)
            yield figure, render(plot_verdict(result.verdict, label), "svg")
        group = result.finding if result.passed else "failed"
        entries.append(
            {
                "result": result,
                "anchor": anchor,
                "figure": figure,
                "group": group,
                "routine": routine,
            }
        )
    records = [
        {"outcome": result.outcome, "figure": entry["figure"], **msgspec.structs.asdict(result)}
        for result, entry in zip(results, entries, strict=True)
    ]
    yield "results.json", msgspec.json.encode({**run, "results": records})
    groups = [
        (key.replace(" ", "-"), heading, members)
        for key, heading in _HEADINGS.items()
        if (members := [entry for entry in entries if entry["group"] == key])
        or key in _ALWAYS_LISTED
    ]
    pages = Environment(
        loader=PackageLoader("pytest_gatheory", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    yield "index.html", pages.get_template("report.html.jinja").render(run, groups=groups).encode()


def _line_label(result: Result) -> str:
    if result.source == REFINED:
        return "refined model"
    return {"regression": "reference", "equivalence": "the GA to match"}.get(result.kind, "theory")


def _anchors(results: list[Result]) -> list[str]:
    """Return a distinct name for each result that is safe in a path and in a link."""
    anchors, seen = [], Counter[str]()
    for result in results:
        name = re.sub(r"[^A-Za-z0-9_]+", "-", result.id.removeprefix(PREFIX)).strip("-")[-100:]
        if not result.id.startswith(PREFIX):
            name += f"-{zlib.crc32(result.id.encode()):08x}"
        seen[name] += 1
        anchors.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return anchors
