"""Pictures of simulated and predicted curves, and of hitting times."""

from collections.abc import Mapping
from itertools import cycle, product
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError
from gatheory.plot.files import NotebookFigure
from gatheory.plot.style import COLOURS, SAMPLED, add_legend, draw_points, label_of

if TYPE_CHECKING:
    from gatheory.sim.hits import Hits

_SYMBOLS = "os^Dv<>p"
_X_LABELS = {"density": "phenotype", "allele": "weight", "square": "weight"}

_Result = TypeVar("_Result")


def plot_curves(
    simulated: Curves | Mapping[Any, Curves] | None = None,
    predicted: Curves | Mapping[Any, Curves] | None = None,
) -> Figure:
    """Draw simulated points, predicted lines with their bounds, or the one over the other.

    Each may be one result, or several by label: `plot_curves({"P = 20": small, "P = 200": big})`.
    Results with the same label share a colour.
    """
    given = [_labelled(each, Curves) for each in (simulated, predicted) if each]
    results = [(label, curves) for each in given for label, curves in each.items()]
    names = [x for x in results[0][1] if all(x in curves for _, curves in results)] if given else []
    if not names:
        raise GatheoryError("there is nothing to plot: give curves that have a statistic in common")
    labels = dict.fromkeys(label for label, _ in results)
    styles = dict(zip(labels, zip(cycle(COLOURS), cycle(_SYMBOLS)), strict=False))
    pair = len(given) == len(results) == 2 and len(labels) == 1
    columns = 2 if len(names) in (2, 4) else min(3, len(names))
    rows = -(-len(names) // columns)
    figure = NotebookFigure(figsize=(max(6, 3.9 * columns), 3.2 * rows + 0.5), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    for name, cell in zip(names, product(range(rows), range(columns)), strict=False):
        estimates = [curves[name] for _, curves in results]
        if pair and np.array_equal(estimates[0].axis, estimates[1].axis):
            upper, lower = map(
                figure.add_subplot, grid[cell].subgridspec(2, 1, height_ratios=[3, 1])
            )  # type: ignore[call-overload]
            _draw_residuals(upper, lower, *estimates)
        else:
            upper = lower = figure.add_subplot(grid[cell])
        for (label, _), estimate in zip(results, estimates, strict=True):
            _draw(upper, estimate, *styles[label])
        upper.set_ylabel(label_of(name), parse_math=False)
        lower.set_xlabel(_X_LABELS.get(name.partition("_")[0], "generation"))
        if all(x.is_integer() for x in estimates[0].axis):
            lower.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        for axes in (upper, lower):
            axes.spines[["top", "right"]].set_visible(False)
    _add_legend(figure, _keys(styles, [curves[names[0]] for _, curves in results]))
    return figure


def plot_hits(hits: "Hits | Mapping[Any, Hits]") -> Figure:
    """Draw the share of the runs that have reached their target, against evaluations.

    `hits` is one result of `first_hit`, or several by label. Runs that never hit stay in the count.
    """
    from gatheory.sim.hits import Hits

    figure, keys = NotebookFigure(figsize=(6.4, 4.2), layout="constrained"), {}
    axes = figure.add_subplot(xlabel="evaluations", ylabel="runs that have reached the target")
    for (label, each), colour in zip(_labelled(hits, Hits).items(), cycle(COLOURS)):
        experiment, runs = each.experiment, len(each.evaluations)
        times, counts = np.unique(
            each.evaluations[np.isfinite(each.evaluations)], return_counts=True
        )
        born = experiment.children * experiment.population // experiment.genomes
        budget = experiment.population + experiment.generations * born
        end = times[-1] if each.success_rate == 1 else budget
        shares = np.cumsum([0, *counts, 0]) / runs
        name = f"{label or f'target {each.target:g}'}: {counts.sum():,} of {runs:,} runs"
        (keys[name],) = axes.step([0, *times, end], shares, where="post", color=colour)
    axes.set(ylim=(-0.02, 1.02), xlim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    _add_legend(figure, keys)
    return figure


def _labelled(results: Any, kind: type[_Result]) -> dict[str, _Result]:
    if isinstance(results, kind):
        return {"": results}
    if not (isinstance(results, Mapping) and all(isinstance(x, kind) for x in results.values())):
        raise GatheoryError(
            f"give {kind.__name__}, or a mapping from labels to them; got {type(results).__name__}"
        )
    return {str(label): each for label, each in results.items()}


def _draw(axes: Axes, curve: Estimate, colour: str, symbol: str) -> None:
    if not curve.runs:
        axes.plot(curve.axis, curve.mean, color=colour, lw=1.5, marker="_" * (len(curve.axis) == 1))
        if curve.bound is not None:
            edges = curve.mean - curve.bound, curve.mean + curve.bound
            axes.fill_between(curve.axis, *edges, color=colour, alpha=0.2, lw=0)
        return
    draw_points(axes, curve.axis, curve.mean, curve.se, colour, symbol)


def _draw_residuals(upper: Axes, lower: Axes, first: Estimate, second: Estimate) -> None:
    lower.sharex(upper)
    upper.tick_params(labelbottom=False)
    lower.set_ylabel("residual")
    for curve in (first, second):
        _draw(lower, curve.shifted(-second.mean), COLOURS[0], _SYMBOLS[0])


def _keys(styles: dict[str, tuple[str, str]], curves: list[Estimate]) -> dict[str, Any]:
    """Return a legend entry for each label, and for each kind of mark in use."""
    sampled, ink = any(curve.runs for curve in curves), "0.3" if any(styles) else COLOURS[0]
    keys: dict[str, Any] = {
        label: Line2D([], [], color=colour, marker=symbol * sampled, ms=4, mfc="white")
        for label, (colour, symbol) in styles.items()
        if label
    }
    if sampled:
        keys[SAMPLED] = Line2D([], [], c=ink, lw=0.5, marker="o", ms=4, mfc="w")
    if not all(curve.runs for curve in curves):
        keys["theory"] = Line2D([], [], color=ink, lw=1.5)
    if any(curve.bound is not None for curve in curves):
        keys["its error bound"] = Patch(color=ink, alpha=0.2, lw=0)
    return keys


def _add_legend(figure: Figure, keys: dict[str, Any]) -> None:
    columns = int(figure.get_figwidth() // 2.6)
    add_legend(figure, keys, loc="outside upper center", ncols=columns)
