"""Pictures of simulated and predicted curves."""

from matplotlib.figure import Figure

from gatheory.model.curves import Curves
from gatheory.model.errors import GatheoryError
from gatheory.plot.verdicts import draw_panels
from gatheory.stats.comparison import Comparison, judge


def plot_curves(simulated: Curves | None = None, predicted: Curves | None = None) -> Figure:
    """Draw simulated points, predicted lines, or the theory over the simulation."""
    given = [curves for curves in (simulated, predicted) if curves]
    names = [name for name in given[0] if all(name in curves for curves in given)] if given else []
    if not names:
        raise GatheoryError("there is nothing to plot: give curves that have a statistic in common")
    comparisons = [
        Comparison(name, given[0][name], given[-1][name], x_label=_x_label(name)) for name in names
    ]
    return draw_panels(judge(comparisons).panels, "theory", judged=False, alone=len(given) == 1)


def _x_label(name: str) -> str:
    observed = {"density": "phenotype", "allele": "weight", "square": "weight"}
    return observed.get(name.partition("_")[0], "generation")
