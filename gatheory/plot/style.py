"""What all pictures share: colours, names of statistics, points with error bars, and legends."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gatheory.model.curves import Floats

# Okabe and Ito's colours. Each comes with a symbol or dashes, so that grey print works too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
SAMPLED = "simulation ± standard error"

_LABELS = {
    "k1": "mean κ₁",
    "k2": "variance κ₂",
    "k3": "third cumulant κ₃",
    "k4": "fourth cumulant κ₄",
    "q": "correlation q",
    "best": "best member",
    "mean_fitness": "mean fitness",
}
_MARKERS = 21
_STEPS = 1, 2, 5, 10


def label_of(statistic: str) -> str:
    """Return a statistic's name in words, if it has one."""
    return _LABELS.get(statistic, statistic)


def draw_points(
    axes: Axes, x: Floats, y: Floats, se: Floats, colour: str, symbol: str = "o", phase: float = 0
) -> Any:
    """Draw means with their error bars. Markers are thinned out, but a line hides no excursion.

    `phase`, from 0 to 1, staggers the markers of curves that may coincide.
    """
    step = max(1, len(x) // _MARKERS)
    shown = slice(int(phase * step), None, step)
    markers: Any = {"marker": symbol, "ms": 3.8, "mfc": "white", "mew": 0.8, "markevery": shown}
    (line,) = axes.plot(x, y, color=colour, lw=0.4 * (step > 1), **markers)
    if np.any(se):  # One broken line is several times quicker than `errorbar`.
        ends = y[shown, None] + se[shown, None] * [-1, 1, np.nan]
        axes.plot(np.repeat(x[shown], 3), ends.ravel(), color=colour, lw=0.8, zorder=1.9)
    return line


def finish(axes: Axes, x: Floats, log: str = "", ticks: int = 5) -> None:
    """Give axes that have been drawn on plain ticks. `log` holds "x", "y", both or neither."""
    axes.spines[["top", "right"]].set_visible(False)
    plain = FuncFormatter(lambda value, _: f"{value:.6g}".replace("-", "\N{MINUS SIGN}"))
    if "x" in log:
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=plain, minor_locator=NullLocator())
    few = len(x) == 1 or ("x" in log and len(x) < 8 and np.diff(np.log(x)).min() > 0.25)
    if few:
        axes.set_xticks(x, [f"{value:.5g}" for value in x])
    elif "x" in log:
        axes.xaxis.set_major_locator(_log_ticks(axes.get_xlim()))
    else:
        whole = not np.any(x % 1)
        axes.xaxis.set_major_locator(MaxNLocator(max(5, ticks), integer=whole, steps=_STEPS))
    if "y" in log:
        _log_scale(axes)
    elif axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(ticks, steps=_STEPS))
    axes.yaxis.set_major_formatter(plain)


def _log_scale(axes: Axes) -> None:
    """Scale y by the logarithm of its size. A curve that is all negative keeps its sign."""
    low, high = axes.dataLim.intervaly
    if high < 0:
        top = 10 ** np.floor(np.log10(-high / 1.2))
        axes.set_yscale("symlog", linthresh=top)
        axes.set_ylim(-(10 ** np.ceil(np.log10(-low))), -top)
    else:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(_log_ticks(axes.get_ylim()))
    axes.yaxis.set_minor_locator(NullLocator())


def _log_ticks(limits: tuple[float, float]) -> LogLocator:
    decades = np.ptp(np.log10(limits))
    return LogLocator(subs=range(1, 10) if decades < 1 else (1, 2, 5) if decades < 2 else (1,))


def add_legend(figure: Figure, keys: Mapping[str, Any], **options: Any) -> None:
    """Add a legend whose labels stay text, even with a $ or a leading _."""
    legend = figure.legend(keys.values(), [""] * len(keys), frameon=False, **options)
    for text, label in zip(legend.get_texts(), keys, strict=True):
        text.set(text=label, parse_math=False)
