"""Draw for the report. A shipped claim does so where it runs, so xdist shares the work."""

import gc
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache

import matplotlib.figure
import matplotlib.style
from msgspec.structs import replace

from gatheory.plot.charts import to_csv
from gatheory.plot.files import render
from gatheory.plot.plates import plot_charts
from gatheory.plot.verdicts import plot_verdict
from pytest_gatheory.claims import REFINED
from pytest_gatheory.declarations import Claim, Figure, Lab
from pytest_gatheory.results import Plate, Result
from pytest_gatheory.settings import Settings

# Text stays text, which is small and can be searched and edited.
_STYLE = {"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans"]}
# A vertex of a path, or the place of a marker, with two decimals of each coordinate.
_PLACE = re.compile(r'((?:\nL |" x=")-?\d+\.\d\d)\d*((?: |" y=")-?\d+\.\d\d)\d*')


def illustrated(result: Result, claim: Claim, settings: Settings) -> Result:
    """Add a shipped claim's figure, and the diagnostics that a reader may want.

    Drawing costs as much as simulating. So a plain pass is drawn only if it has a figure, and any
    pass without its tests of a sign, which the page's table gives in full.
    """
    if (verdict := result.verdict) is None:
        return result
    plain = result.outcome in ("reproduced", "extension", "self-test", "unchanged")
    if plain and not claim.figure:
        return result
    two_sided = [panel for panel in verdict.panels if not panel.one_sided]
    if result.passed and two_sided:
        verdict = replace(verdict, panels=two_sided)
    plate = claim.figure and _plate(claim.figure, settings)
    return replace(result, plate=plate, diagnostics=diagnostics(replace(result, verdict=verdict)))


def diagnostics(result: Result) -> str:
    """Draw each statistic of a result with its band, rivals and residuals."""
    verdict, by_kind = result.verdict, {"regression": "reference", "equivalence": "to be matched"}
    assert verdict is not None
    label = "refined model" if result.source == REFINED else by_kind.get(result.kind, "theory")
    return _svg(lambda: plot_verdict(verdict, label))


@lru_cache(maxsize=4)  # The claims that share a figure run one after another.
def _plate(figure: Figure, settings: Settings) -> Plate:
    charts = list(figure.charts(Lab(settings, figure.name)))
    runs = [x.simulated.runs for chart in charts for x in chart.traces if x.simulated]
    described = figure.name, figure.caption, figure.number, figure.in_paper
    svg = _svg(lambda: plot_charts(charts))
    return Plate(*described, min(runs), svg, to_csv(charts))


def _svg(plot: Callable[[], matplotlib.figure.Figure]) -> str:
    """Draw whatever the user's own Matplotlib settings, to a hundredth of a point."""
    with matplotlib.style.context(["default", _STYLE]), ExitStack() as stack:
        if gc.isenabled():  # Collecting while a figure is alive would take a third of the time.
            gc.disable()
            stack.callback(gc.enable)
        return _PLACE.sub(r"\1\2", render(plot(), "svg").decode())
