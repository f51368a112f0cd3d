"""Pictures of verdicts: each statistic above its residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from gatheory.model.curves import Floats
from gatheory.plot.files import NotebookFigure
from gatheory.stats.verdict import Panel, SamplePanel, Verdict

# Okabe and Ito's colours, each with a line style of its own so that grey print works too.
_BLUE = "#0072B2"
_OTHERS = [
    ("#D55E00", "--"),
    ("#009E73", "-."),
    ("#CC79A7", ":"),
    ("#E69F00", (0, (6, 2, 1, 2, 1, 2))),
]
_LABELS = {
    "k1": "mean κ₁",
    "k2": "variance κ₂",
    "k3": "third cumulant κ₃",
    "k4": "fourth cumulant κ₄",
    "q": "correlation q",
    "best": "best member",
    "mean_fitness": "mean fitness",
}
_MARKERS = 26
_CELL = 3.9, 3.6  # inches
_LEGEND_ROW = 0.24
_LARGEST = 1e100  # Matplotlib overflows on a much wider axis.


def plot_verdict(verdict: Verdict, expected: str = "expected") -> Figure:
    """Draw each statistic of a verdict with its band and rivals. `expected` labels the line."""
    return draw_panels(verdict.panels, expected, judged=True, alone=False)


def draw_panels(
    panels: Sequence[Panel | SamplePanel], expected: str, *, judged: bool, alone: bool
) -> Figure:
    """Lay out one cell for each panel, under a shared legend."""
    # A fixed layout in inches: a layout engine would take most of a report's time.
    columns = 2 if len(panels) in (2, 4) else 4 if len(panels) in (8, 12) else min(3, len(panels))
    rows = -(-len(panels) // columns)
    others = list(dict.fromkeys(name for panel in panels for name in panel.curves))
    styles = {name: _OTHERS[index % len(_OTHERS)] for index, name in enumerate(others)}
    cell = _CELL[0] * (1.6 if columns == 1 else 1)
    width, legend_columns = cell * columns, max(2, columns)
    entries = 5 if isinstance(panels[0], SamplePanel) else 4
    height = _CELL[1] * rows + 0.1 + _LEGEND_ROW * -(-(entries + len(others)) // legend_columns)
    figure = NotebookFigure(figsize=(width, height))
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        left, bottom = cell * column + 0.95, _CELL[1] * (rows - 1 - row) + 0.5

        def place(
            rise: float, tall: float, x: float = left, y: float = bottom, **options: Any
        ) -> Axes:
            box = x / width, (y + rise) / height, (cell - 1.1) / width, tall / height
            return figure.add_axes(box, **options)

        upper = place(0, 2.85) if alone else place(0.9, 1.95)
        lower = upper if alone else place(0, 0.75, sharex=upper)
        if isinstance(panel, SamplePanel):
            _draw_samples(upper, panel, expected, styles)
            _draw_evidence(lower, panel)
        else:
            _draw_curves(upper, panel, expected, styles, judged=judged, alone=alone)
            if not alone:
                _draw_residuals(lower, panel, judged=judged)
        _label(upper, lower, panel)
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    legend = figure.legend(
        handles.values(),
        handles,
        loc="upper center",
        ncols=legend_columns,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _drawable(values: ArrayLike) -> Floats:
    return np.where(np.isinf(values), np.nan, np.clip(values, -_LARGEST, _LARGEST))


def _points(axes: Axes, panel: Panel, values: Floats, errors: Floats, label: str = "") -> None:
    values, errors = _drawable(values), _drawable(errors)
    shown = np.arange(0, len(values), max(1, round(len(values) / _MARKERS)))
    x = np.array(panel.axis)
    if len(shown) < len(values):  # The markers are thinned out, but no excursion is hidden.
        axes.plot(x, values, color="black", linewidth=0.4)
    bars = errors[shown] if panel.runs else None
    axes.errorbar(
        x[shown],
        values[shown],
        bars,
        fmt="o",
        ms=3.2,
        mfc="white",
        color="black",
        lw=0.8,
        label=label,
    )


def _draw_curves(
    axes: Axes,
    panel: Panel,
    expected: str,
    styles: dict[str, Any],
    *,
    judged: bool,
    alone: bool,
) -> None:
    x, values = _line_axis(panel), np.array(panel.observed)
    if "y" in panel.log:
        axes.set_yscale("log")
    if panel.runs or not alone:
        label = "simulation ± standard error" if panel.runs else "exact"
        _points(axes, panel, values, np.array(panel.se), label)
    line_label = "bound" if panel.band.startswith("at ") else expected
    if not (alone and panel.runs):
        axes.plot(x, _line(panel.expected), color=_BLUE, linewidth=1.5, label=line_label)
    for name, curve in panel.curves.items():
        if np.allclose(curve, panel.expected, rtol=1e-9, atol=1e-12):
            continue  # It differs in another panel, and here it would only hide the line.
        colour, dashes = styles[name]
        marker = "x" if np.isfinite(curve).sum() == 1 < len(curve) else ""
        axes.plot(
            x, _line(curve), color=colour, linestyle=dashes, lw=1.3, marker=marker, label=name
        )
    if judged and panel.band != "exact":
        _shade(axes, x, _line(panel.low), _line(panel.high), color=_BLUE, alpha=0.2, label="band")


def _draw_residuals(axes: Axes, panel: Panel, *, judged: bool) -> None:
    expected, ratio = np.array(panel.expected), panel.band.startswith("x")
    unit, origin = (expected, 0 * expected) if ratio else (np.ones_like(expected), expected)
    _points(axes, panel, (panel.observed - origin) / unit, np.abs(panel.se / unit))
    axes.axhline(1 if ratio else 0, color=_BLUE, linewidth=1)
    axes.set_ylabel("ratio" if ratio else "residual", fontsize=9)
    if not judged:
        return
    x, slack = _line_axis(panel), np.array(panel.allowance)
    low, high = (panel.low - origin) / unit, (panel.high - origin) / unit
    if panel.runs:
        lowest = np.maximum(low - slack / unit, 0 if ratio else -np.inf)
        for edges in ((lowest, low), (high, high + slack / unit)):
            if np.isfinite(edges).all():
                _shade(
                    axes, x, *map(_line, edges), color="0.88", label="allowed for sampling error"
                )
    _shade(axes, x, _line(low), _line(high), color=_BLUE, alpha=0.2)


def _draw_samples(axes: Axes, panel: SamplePanel, expected: str, styles: dict[str, Any]) -> None:
    """Draw the expected runs as a fan, and the same five curves of the observed runs as lines."""
    x, values = _line_axis(panel), _drawable([panel.expected, panel.observed])
    values[np.abs(values) < 1 / _LARGEST] = 0
    sizes = np.abs(values[np.abs(values) > 0])
    typical = np.abs(values[0, 1:4][np.abs(values[0, 1:4]) > 0])
    if typical.size and sizes.max() / 100 > np.median(typical):
        if np.nanmin(values) > 0:
            axes.set_yscale("log")
        else:
            axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(typical))))
    fan, lines = ([_line(curve) for curve in curves] for curves in values)
    axes.plot(x, fan[2], color=_BLUE, linewidth=1.5, label=f"{expected}: median")
    axes.fill_between(x, fan[1], fan[3], color=_BLUE, alpha=0.25, lw=0, label="its middle 80%")
    axes.fill_between(x, fan[0], fan[4], color=_BLUE, alpha=0.1, lw=0, label="all its runs")
    axes.plot(x, lines[2], color="black", linewidth=1.2, label="observed: median, 80% and all")
    for index, dashes in ((0, ":"), (1, "--"), (3, "--"), (4, ":")):
        axes.plot(x, lines[index], color="black", linewidth=0.7, linestyle=dashes)
    for name, curve in panel.curves.items():
        colour, dashes = styles[name]
        axes.plot(x, _line(curve), color=colour, linestyle=dashes, lw=1.3, label=name)


def _draw_evidence(axes: Axes, panel: SamplePanel) -> None:
    scores = np.nan_to_num(panel.scores, posinf=2 * panel.threshold)
    axes.axhspan(0, panel.threshold, color="0.88", lw=0, label="allowed for sampling error")
    axes.plot(_line_axis(panel), _line(scores), color="black", linewidth=0.8)
    failing = np.take(panel.axis, panel.differing), scores[panel.differing]
    axes.plot(*failing, "o", ms=2.5, color=_OTHERS[0][0])
    axes.set_ylabel("evidence (σ)", fontsize=9)


def _shade(axes: Axes, x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """Fill between two edges; an infinite one stops at the frame."""
    if np.isinf([low, high]).any():
        bottom, top = axes.set_ylim(axes.get_ylim())
        low, high = np.clip(low, bottom, top), np.clip(high, bottom, top)
    axes.fill_between(x, low, high, linewidth=0, **style)


def _line_axis(panel: Panel | SamplePanel) -> Floats:
    """Return the axis for lines, widened if it is a single point."""
    return np.array(panel.axis) if len(panel.axis) > 1 else panel.axis[0] + np.array([-0.5, 0.5])


def _line(values: Sequence[float] | Floats) -> Floats:
    return np.resize(values, max(len(values), 2))


def _label(upper: Axes, lower: Axes, panel: Panel | SamplePanel) -> None:
    log = panel.log if isinstance(panel, Panel) else ""
    statistic, _, case = panel.name.partition(", ")
    upper.set_ylabel(_LABELS.get(statistic, statistic), fontsize=9, parse_math=False)
    upper.set_title(case, fontsize=9, loc="right", pad=3, parse_math=False)
    lower.set_xlabel(panel.x_label, fontsize=9, parse_math=False)
    if "x" in log:
        lower.set_xscale("log")
        lower.xaxis.set_minor_formatter(NullFormatter())
    spaced = "x" in log and 1 < len(panel.axis) < 8 and np.diff(np.log(panel.axis)).min() > 0.3
    if len(panel.axis) == 1 or spaced:
        lower.set_xticks(panel.axis, [f"{x:g}" for x in panel.axis])
    elif "x" not in log and all(x.is_integer() for x in panel.axis):
        lower.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if "y" in log:
        narrow = np.ptp(np.log10(upper.get_ylim())) < 2
        upper.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        upper.yaxis.set_major_formatter("{x:.3g}")
        upper.yaxis.set_minor_formatter(NullFormatter())
    for axes in {upper, lower}:
        axes.tick_params(labelsize=8, which="both", labelbottom=axes is lower)
        axes.spines[["top", "right"]].set_visible(False)
        if axes.get_yscale() == "linear":
            # Plain tick labels: an offset above the residuals would run into the upper axes.
            axes.yaxis.set_major_formatter("{x:.4g}")
            axes.yaxis.set_major_locator(
                MaxNLocator(5 if axes is upper else 3, steps=[1, 2, 5, 10])
            )
