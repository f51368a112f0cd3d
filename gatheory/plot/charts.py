"""What a figure shows, as plain records. `gatheory.plot.plates` draws them."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from gatheory.model.curves import Estimate


@dataclass(frozen=True)
class Trace:
    """A simulated curve and the theory's line for it; either may be missing.

    A comparison of the two has this `name`, to which one of a part adds ", " and more. `label` is
    for the legend. The simulation is drawn with `symbol`: a Matplotlib marker, "line" or
    "histogram". Both curves are drawn divided by `unit`.
    """

    name: str
    label: str
    simulated: Estimate | None
    theory: Estimate | None = None
    _: KW_ONLY
    symbol: str = "o"
    dashed: bool = False
    unit: float = 1

    def curves(self) -> dict[str, Estimate]:
        """Return what is drawn, by "simulation" and "theory"."""
        given = {"simulation": self.simulated, "theory": self.theory}
        return {kind: x.scaled(1 / self.unit) for kind, x in given.items() if x is not None}


@dataclass(frozen=True)
class Chart:
    """One panel of a figure. `mark` labels a place on the x axis."""

    y_label: str
    traces: Sequence[Trace]
    _: KW_ONLY
    x_label: str = "generation"
    title: str = ""
    log: Literal["", "x", "y"] = ""
    inset: "Chart | None" = None
    mark: tuple[float, str] | None = None

    @property
    def range(self) -> float:
        """The distance from the lowest point of all its curves to the highest."""
        means = [curve.mean for trace in self.traces for curve in trace.curves().values()]
        return float(np.ptp(np.concatenate(means)))


def with_insets(charts: Sequence[Chart]) -> list[Chart]:
    """Return each chart, followed by its inset if it has one."""
    return [each for chart in charts for each in (chart, chart.inset) if each]


def to_csv(charts: Sequence[Chart]) -> str:
    """Return every point that is drawn, one to a row. `se` and `runs` are 0 for an exact value."""

    def rows() -> Iterator[list[object]]:
        yield ["panel", "curve", "kind", "x", "y", "se", "runs"]
        for panel, chart in enumerate(with_insets(charts), 1):
            for trace in chart.traces:
                name = trace.name if trace.unit == 1 else f"{trace.name} / {trace.unit:g}"
                for kind, curve in trace.curves().items():
                    for x, y, se in np.column_stack([curve.axis, curve.mean, curve.se]).tolist():
                        yield [panel, name, kind, f"{x:g}", f"{y:.6g}", f"{se:.2g}", curve.runs]

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows())
    return text.getvalue()
