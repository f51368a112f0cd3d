"""Draw charts side by side as one figure, in the manner of a printed plate."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatheory.plot.charts import Chart, with_insets
from gatheory.plot.files import NotebookFigure
from gatheory.plot.style import COLOURS, add_legend, draw_points, finish, label_of

_CELL_WIDTHS = {1: 7.2, 2: 4.8, 3: 3.8}  # inches, by the number of columns
_MARGINS = 0.85, 0.55  # to the left of a panel, and below it
_KEY_WIDTH, _LETTER_WIDTH = 0.65, 0.075  # of an entry in the legend


def plot_charts(charts: Sequence[Chart]) -> Figure:
    """Draw up to three charts to a row, under one legend. Equal labels share a colour."""
    columns = min(3, len(charts))
    rows, cell = -(-len(charts) // columns), (_CELL_WIDTHS[columns], 4.2 - 0.35 * columns)
    traces = [trace for chart in with_insets(charts) for trace in chart.traces]
    colours = dict(zip(dict.fromkeys(x.label for x in traces), cycle([*COLOURS, "#999999"])))
    theories = any(x.theory and x.simulated and x.symbol != "histogram" for x in traces)
    legend_columns = int(columns * cell[0] / (_KEY_WIDTH + _LETTER_WIDTH * max(map(len, colours))))
    legend_rows = -(-(len(colours) + theories) // legend_columns)
    width, height = columns * cell[0], rows * cell[1] + 0.1 + 0.24 * legend_rows
    figure, keys = NotebookFigure(figsize=(width, height)), dict[str, Any]()
    for index, chart in enumerate(charts):
        row, column = divmod(index, columns)
        left, bottom = column * cell[0] + _MARGINS[0], (rows - 1 - row) * cell[1] + _MARGINS[1]
        wide, tall = cell[0] - _MARGINS[0] - 0.15, cell[1] - _MARGINS[1] - 0.25
        axes = figure.add_axes((left / width, bottom / height, wide / width, tall / height))
        keys |= _draw(axes, chart, colours)
        if chart.inset:
            _draw(axes.inset_axes((0.52, 0.17, 0.45, 0.45)), chart.inset, colours, ticks=5)
    if theories:
        keys["theory"] = Line2D([], [], color="0.3", lw=1.4)
    add_legend(figure, keys, loc="upper center", ncols=legend_columns, fontsize=9)
    return figure


def _draw(axes: Axes, chart: Chart, colours: dict[str, str], ticks: int = 8) -> dict[str, Any]:
    """Draw one chart, and return its entries for the legend."""
    keys = {}
    for index, trace in enumerate(chart.traces):
        colour, curves = colours[trace.label], trace.curves()
        line: dict[str, Any] = {"color": colour, "lw": 1.4, "ls": "--" if trace.dashed else "-"}
        if theory := curves.get("theory"):
            (keys[trace.label],) = axes.plot(theory.axis, theory.mean, **line)
        if not (simulated := curves.get("simulation")):
            continue
        x, y = simulated.axis, simulated.mean
        if trace.symbol == "histogram":
            half = (x[1] - x[0]) / 2
            edges = [*(x - half), x[-1] + half]
            axes.stairs(y, edges, baseline=None, color=colour, lw=1)
            keys.setdefault(trace.label, Line2D([], [], color=colour))
        elif trace.symbol == "line":
            (keys[trace.label],) = axes.plot(x, y, **line)
        else:
            marks = colour, trace.symbol, index / len(chart.traces)
            keys[trace.label] = draw_points(axes, x, y, simulated.se, *marks)
    if chart.mark:
        place, text = chart.mark
        axes.axvline(place, color="0.5", lw=0.8, ls=":")
        axes.text(place, 1.01, text, fontsize=9, ha="center", transform=axes.get_xaxis_transform())
    finish(axes, next(iter(chart.traces[0].curves().values())).axis, chart.log, ticks)
    axes.tick_params(labelsize=8)
    axes.set_xlabel(chart.x_label, fontsize=9)
    axes.set_ylabel(label_of(chart.y_label), fontsize=9)
    axes.set_title(chart.title, fontsize=9, loc="right", y=1, pad=3)
    return keys
