"""Pictures of verdicts: each statistic above its residuals."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gatheory.model.curves import Floats
from gatheory.plot.files import NotebookFigure
from gatheory.plot.style import COLOURS, SAMPLED, add_legend, draw_points, finish, label_of
from gatheory.stats.verdict import Panel, SamplePanel, Verdict

_BLUE = COLOURS[0]
_DASHES = ["--", "-.", ":", (0, (6, 2, 1, 2, 1, 2))]
_CELL = 3.9, 3.6  # inches
_LEGEND_ROW = 0.24
_LARGEST = 1e100  # Matplotlib overflows on a much wider axis.
_ALLOWED = "allowed for sampling error"

_Keys = dict[str, Any]  # legend entries by label


def plot_verdict(verdict: Verdict, expected: str = "expected") -> Figure:
    """Draw each statistic of a verdict with its band and rivals. `expected` labels the line."""
    # A fixed layout in inches: a layout engine would take most of a report's time.
    panels = verdict.panels
    columns = 2 if len(panels) in (2, 4) else 4 if len(panels) in (8, 12) else min(3, len(panels))
    rows, cell = -(-len(panels) // columns), _CELL[0] * (2 if columns == 1 else 1)
    rivals = dict.fromkeys(name for panel in panels for name in panel.curves)
    styles = dict(zip(rivals, cycle(zip(COLOURS[1:], _DASHES, strict=False))))
    legend_columns = max(2, columns)
    legend_rows = -(-(5 + len(rivals)) // legend_columns)
    width, height = cell * columns, _CELL[1] * rows + 0.1 + _LEGEND_ROW * legend_rows
    figure, keys = NotebookFigure(figsize=(width, height)), _Keys()
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        left, bottom = cell * column + 0.95, _CELL[1] * (rows - 1 - row) + 0.5
        upper, lower = (
            figure.add_axes((left / width, y / height, (cell - 1.1) / width, tall / height))
            for y, tall in ((bottom + 0.9, 1.95), (bottom, 0.75))
        )
        if isinstance(panel, SamplePanel):
            keys |= _draw_samples(upper, panel, expected) | _draw_evidence(lower, panel)
        else:
            keys |= _draw_means(upper, panel, expected) | _draw_residuals(lower, panel)
        keys |= _draw_rivals(upper, panel, styles)
        _label(upper, lower, panel, offset=-0.72 / (cell - 1.1))
    add_legend(figure, keys, loc="upper center", ncols=legend_columns, fontsize=9)
    return figure


def _drawable(values: ArrayLike) -> Floats:
    return np.where(np.isinf(values), np.nan, np.clip(values, -_LARGEST, _LARGEST))


def _draw_means(axes: Axes, panel: Panel, expected: str) -> _Keys:
    observed = np.array(panel.axis), _drawable(panel.observed), _drawable(panel.se)
    keys = {SAMPLED if panel.runs else "exact": draw_points(axes, *observed, "black")}
    x, one_sided = _line_axis(panel), panel.one_sided
    dashes = (0, (1, 0.8)) if one_sided else "-"
    (keys["bound" if one_sided else expected],) = axes.plot(
        x, _line(panel.expected), color=_BLUE, lw=1.5, ls=dashes
    )
    if panel.band != "exact":
        # A variance or a density has no band below zero.
        never_negative = min(*panel.observed, *panel.expected) >= 0
        low = np.maximum(panel.low, 0) if never_negative and not one_sided else panel.low
        keys["band"] = _shade(axes, x, low, panel.high, color=_BLUE, alpha=0.2)
    return keys


def _draw_rivals(axes: Axes, panel: Panel | SamplePanel, styles: dict[str, Any]) -> _Keys:
    keys = {}
    for name, curve in panel.curves.items():
        # A rival that differs only in another panel, or only in its side, would hide the line.
        said = np.isfinite(curve)
        if isinstance(panel, Panel) and np.allclose(
            np.compress(said, curve), np.compress(said, panel.expected), rtol=1e-9, atol=1e-12
        ):
            continue
        colour, dashes = styles[name]
        marker = "x" if said.sum() == 1 < len(curve) else ""
        (keys[name],) = axes.plot(
            _line_axis(panel), _line(curve), color=colour, ls=dashes, lw=1.3, marker=marker
        )
    return keys


def _draw_residuals(axes: Axes, panel: Panel) -> _Keys:
    expected, ratio = np.array(panel.expected), panel.band.startswith("x")
    unit, origin = (expected, 0 * expected) if ratio else (np.ones_like(expected), expected)
    residuals = _drawable((panel.observed - origin) / unit), _drawable(np.abs(panel.se / unit))
    draw_points(axes, np.array(panel.axis), *residuals, "black")
    x, slack, keys = _line_axis(panel), np.abs(panel.allowance / unit), {}
    axes.plot(x[[0, -1]], [float(ratio)] * 2, color=_BLUE, lw=1)
    axes.set_ylabel("ratio" if ratio else "residual", fontsize=9)
    low, high = np.sort(([panel.low, panel.high] - origin) / unit, axis=0)
    if panel.runs:
        lowest = np.maximum(low - slack, 0 if ratio else -np.inf)
        keys[_ALLOWED] = _shade(axes, x, lowest, high + slack, color="0.88")
    if panel.band != "exact":
        _shade(axes, x, low, high, color="#CCE3F0")
    return keys


def _draw_samples(axes: Axes, panel: SamplePanel, expected: str) -> _Keys:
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
    for index, dashes in ((0, ":"), (1, "--"), (3, "--"), (4, ":")):
        axes.plot(x, lines[index], color="black", lw=0.7, ls=dashes)
    return {
        f"{expected}: median": axes.plot(x, fan[2], color=_BLUE, lw=1.5)[0],
        "its middle 80%": axes.fill_between(x, fan[1], fan[3], color=_BLUE, alpha=0.25, lw=0),
        "all its runs": axes.fill_between(x, fan[0], fan[4], color=_BLUE, alpha=0.1, lw=0),
        "observed: median, 80% and all": axes.plot(x, lines[2], color="black", lw=1.2)[0],
    }


def _draw_evidence(axes: Axes, panel: SamplePanel) -> _Keys:
    scores = np.nan_to_num(panel.scores, posinf=2 * panel.threshold)
    axes.plot(_line_axis(panel), _line(scores), color="black", lw=0.8)
    failing = np.take(panel.axis, panel.differing), scores[panel.differing]
    axes.plot(*failing, "o", ms=2.5, color=COLOURS[1])
    axes.set_ylabel("evidence (σ)", fontsize=9)
    return {_ALLOWED: axes.axhspan(0, panel.threshold, color="0.88", lw=0)}


def _shade(axes: Axes, x: Floats, low: ArrayLike, high: ArrayLike, **style: Any) -> Any:
    """Fill between two edges; an infinite one stops at the furthest thing drawn."""
    edges = np.array([_line(low), _line(high)])
    drawn = np.append(edges[np.isfinite(edges)], _drawable(axes.dataLim.intervaly))
    edges = np.clip(edges, np.fmin.reduce(drawn), np.fmax.reduce(drawn))
    kept = np.append(np.arange(0, len(x) - 1, min(3, 1 + len(x) // 100)), -1)  # for smaller files
    return axes.fill_between(x[kept], *_drawable(edges)[:, kept], lw=0, **style)


def _line_axis(panel: Panel | SamplePanel) -> Floats:
    """Return the axis for lines, widened if it is a single point."""
    return np.array(panel.axis) if len(panel.axis) > 1 else panel.axis[0] + np.array([-0.5, 0.5])


def _line(values: Sequence[float] | ArrayLike) -> Floats:
    return np.resize(values, max(np.size(values), 2))


def _label(upper: Axes, lower: Axes, panel: Panel | SamplePanel, offset: float) -> None:
    log, axis = panel.log if isinstance(panel, Panel) else "", np.array(panel.axis)
    statistic, _, case = panel.name.partition(", ")
    finish(upper, axis, log)
    finish(lower, axis, log.replace("y", ""), ticks=3)
    upper.set_xticks([])
    upper.set_xlim(lower.get_xlim())
    upper.set_ylabel(label_of(statistic), fontsize=9, parse_math=False)
    lower.set_xlabel(panel.x_label, fontsize=9, parse_math=False)
    # Fixed places spare Matplotlib from measuring every tick label several times over.
    upper.set_title(case, fontsize=9, loc="right", y=1, pad=3, parse_math=False)
    lower.set_title("", y=1)
    for axes in (upper, lower):
        axes.tick_params(labelsize=8)
        axes.xaxis.set_label_coords(0.5, -0.33)
        axes.yaxis.set_label_coords(offset, 0.5)
