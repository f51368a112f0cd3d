"""How far the truth may lie from each curve of the refined model (docs/refined.md, "The bound").

Signs say how wrong the response to selection and the drift may be. Two nudged runs say how much
that matters to each curve. A curve can also be read wrongly from a state that is right.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.problems import Storage
from gatheory.theory.refined import Nudge
from gatheory.theory.signs import MEANINGS

Series = Mapping[str, Floats]  # by name, over the generations
Doubts = Mapping[str, Mapping[str, float]]

NUDGES = {"response": Nudge(response=0.95), "drift": Nudge(drift=1.1)}
MAIN = ("k1", "k2", "q", "best")
WIDEST = 0.1  # the share of its range that the bound on a main curve may reach
_NARROWEST = 0.003  # Of its range so far. Errors this small have causes that no sign measures.

# The relative error that a sign of 1 allows in each quantity. These numbers are calibrated
# against simulations: `studies/bounds.py --fit` proposes them.
DOUBTS: Doubts = {
    "response": {
        "families": 0.08,
        "linkage": 0.45,
        "waiting": 0.08,
        "scaling": 1.5,
        "tail": 6,
        "shape": 0.18,
        "tiers": 0.36,
        "patterns": 0.22,
        "shift": 0.05,
        "cusp": 7,
    },
    "drift": {"luck": 2.3, "hitch-hiking": 0.36, "neighbours": 4.5, "scatter": 0.2, "target": 0.25},
    "k1": {"target": 1.2},
    "k2": {"inherited": 1, "linkage": 0.4, "scatter": 0.09, "tiered linkage": 1.4},
    "q": {"outliers": 3, "shape": 0.18},
    "best": {
        "always": 0.002,
        "hitch-hiking": 0.45,
        "linkage": 2,
        "grain": 0.3,
        "scaling": 0.7,
        "tiered grain": 0.5,
        "target": 0.3,
    },
    "k3": {"families": 0.2, "dependence": 0.1, "linkage": 0.7, "outliers": 0.5, "grain": 0.03},
    "k4": {"families": 0.5, "dependence": 0.7, "linkage": 5, "shape": 1, "grain": 0.05},
    "batch": {"families": 3, "linkage": 1, "scatter": 1.5, "outliers": 1.5, "patterns": 0.6},
}
# These set two classes of site against each other. A nudge moves both alike, but errors need not.
_CONTRASTS = {"H": "k1", "O": "k1", "Q": "q", "mean_fitness": "k1"}


@dataclass(frozen=True)
class Evidence:
    """A run of the refined model, with all that its bounds rest on."""

    curves: Series
    nudged: Mapping[str, Series]  # the curves under each of `NUDGES`
    signs: Series
    sizes: Series

    def terms(self, name: str, doubts: Doubts = DOUBTS) -> dict[tuple[str, str], Floats]:
        """Return the parts of a curve's bound, by what is in doubt and the sign that says so."""
        terms = {}
        for source, nudge in NUDGES.items():
            moved = np.abs(self.nudged[source][name] - self.curves[name])
            effect = _nearby(moved) / abs(getattr(nudge, source) - 1)
            shares = self.sizes[source] + 1e-100  # A generation counts by how much happens in it.
            for sign, doubt in doubts[source].items():
                so_far = np.cumsum(shares * self.signs[sign]) / np.cumsum(shares)
                terms[source, sign] = doubt * effect * _nearby(so_far)
        for sign, doubt in doubts.get(name, {}).items():
            terms[name, sign] = doubt * _nearby(self.sizes[name] * self.signs[sign])
        if f"{name} floor" in self.sizes:
            terms[name, "floor"] = _nearby(self.sizes[f"{name} floor"])
        return terms

    def bound(self, name: str) -> Floats:
        """Return how far the truth may lie from a curve, in each generation."""
        curve = self.curves[name]
        least = _NARROWEST * (np.maximum.accumulate(curve) - np.minimum.accumulate(curve))
        own = np.maximum(np.sum(list(self.terms(name).values()), 0), least)
        return own + self.bound(_CONTRASTS[name]) if name in _CONTRASTS else own

    def cause(self, name: str) -> str:
        """Say what makes most of a curve's bound."""
        if self.signs["families"].max() > 1 / 5:  # Under five families raise all the other signs.
            return MEANINGS["families"]
        if name in ("k1", "best") and np.ptp(self.curves[name]) ** 2 < self.curves["k2"][0] / 4:
            return MEANINGS["always"]
        largest = {term: values.max() for term, values in self.terms(name).items()}
        return MEANINGS[max(largest, key=largest.__getitem__)[1]]


def _nearby(values: Floats) -> Floats:
    """Return the largest value from two thirds to three halves of each time.

    A model that is early or late has its errors at other times than its nudged runs do.
    """
    times = np.arange(len(values))
    spans = np.column_stack([np.maximum(times * 2 // 3 - 1, 0), times * 3 // 2 + 2])
    return np.maximum.reduceat(np.append(values, 0), np.minimum(spans, len(values)).ravel())[::2]


def of_storage(problem: Storage, curves: Series) -> Series:
    """Return the bounds for storage, whose errors are of order 1/N.

    The model averages over genomes and patterns together, which favours patterns that are easy
    to store. That matters more, the more deviations the start lies below a random genome's error.
    """
    variance = problem.patterns * {"step": 1 / 4, "square": 5 / 4}[problem.error]
    depth = max(problem.patterns / 2 - curves["k1"][0], 0) / np.sqrt(variance)
    everywhere = np.ones_like(curves["k1"]) / problem.length
    return {
        "k1": everywhere * np.sqrt(variance) * (0.1 + 0.12 * depth**3),
        "k2": everywhere * variance * (0.5 + 0.6 * depth**2) + curves["k2"] / 1000,  # the grid's
    }


def check_useful(curves: Series, bounds: Series, cause: Callable[[str], str]) -> None:
    """Raise if the bound on a main curve passes `WIDEST`, and say how far it does not."""
    widths = {name: _widths(name, curves, bounds[name]) for name in MAIN if name in bounds}
    name = max(widths, key=lambda name: widths[name][-1])
    if widths[name][-1] <= WIDEST:
        return
    narrow = np.flatnonzero(np.max(list(widths.values()), 0)[1:] <= WIDEST) + 1
    shorter = f"It can for {narrow[-1]} generations. Or use" if narrow.size else "Use"
    reached = f", only {np.ceil(100 * widths[name][-1]):.0f}%" if widths[name][-1] < 1 else ""
    raise TheoryError(
        f"the refined model cannot bound {name} to within {WIDEST:.0%} of its range{reached}: "
        f"{cause(name)}. {shorter} simulate"
    )


def _widths(name: str, curves: Series, bound: Floats) -> Floats:
    """Return the bound over the range, for a run that ends at each generation."""
    curve = curves[name]
    ranges = np.maximum.accumulate(curve) - np.minimum.accumulate(curve)
    # A flat curve has no range, so it is measured by its size, or a mean by the members' spread.
    size = max(abs(curve[0]), np.sqrt(curves["k2"][0]) if name in ("k1", "best") else name == "q")
    return np.maximum.accumulate(bound) / np.where(ranges > 1e-9 * size, ranges, size + 1e-100)
