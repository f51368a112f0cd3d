"""How a claim is declared, and what it has to work with."""

import inspect
import zlib
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

import gatheory as gt
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Size, checked
from gatheory.plot.charts import Chart
from gatheory.stats.comparison import Judgeable, judge
from gatheory.stats.verdict import Verdict
from pytest_gatheory.settings import Settings

if TYPE_CHECKING:
    from gatheory.sim.observers import Observer
    from gatheory.theory.prediction import Model

# What a claim asks. docs/verdicts.md describes each, and the word that it can earn.
Kind = Literal[
    "exact law",
    "identity",
    "approximation",
    "equivalence",
    "qualitative",
    "breakdown",
    "contradiction",
    "correction",
    "extension",
    "self-test",
    "regression",
]

_blas = cache(ThreadpoolController)


@dataclass(frozen=True)
class Ensemble:
    """An experiment, simulated once per test run however many claims use it.

    `runs` is the count in the default profile. `floor` is the count in the quick one: enough
    that no rival survives by chance. `models` are those whose predictions have a reference.
    """

    name: str
    experiment: gt.Experiment
    _: KW_ONLY
    runs: int
    floor: int = 100
    observers: tuple["Observer", ...] = ()
    models: tuple["Model", ...] = ("thesis",)

    def __post_init__(self) -> None:
        for name in ("runs", "floor"):
            object.__setattr__(self, name, checked(name, getattr(self, name), Size))

    def runs_in(self, profile: str) -> int:
        """Return the number of runs in a profile."""
        return max(self.floor, {"quick": 0, "thesis": 1, "deep": 5}[profile] * self.runs)

    @property
    def reference_runs(self) -> int:
        """Four times the most that is ever compared with the reference."""
        return 4 * self.runs_in("deep")


class Lab:
    """One claim's access to simulations, predictions and random numbers."""

    def __init__(self, settings: Settings, name: str) -> None:
        self.settings = settings
        self.rng = np.random.default_rng([settings.seed, zlib.crc32(name.encode())])
        self.experiments: dict[str, gt.Experiment] = {}
        self.update_note = ""  # Set by a test that rewrites its reference.

    def repeats(self, floor: int) -> int:
        """Return how often to repeat a single step in this profile."""
        return floor * {"quick": 1, "thesis": 2, "deep": 8}[self.settings.profile]

    def next_seed(self) -> int:
        """Return a fresh seed for the simulator."""
        return int(self.rng.integers(2**63))

    def simulated(self, ensemble: Ensemble) -> gt.Curves:
        """Return the simulated curves, with the profile's number of runs."""
        self.experiments[ensemble.name] = ensemble.experiment
        runs = ensemble.runs_in(self.settings.profile)
        return simulate_once(ensemble, runs, self.settings.seed, self.settings.workers)

    def predicted(self, experiment: gt.Experiment, model: "Model" = "thesis") -> gt.Curves:
        """Return the theory's curves."""
        return _predict_once(experiment, model)


@lru_cache(maxsize=64)
def simulate_once(ensemble: Ensemble, runs: int, seed: int, workers: int) -> gt.Curves:
    """Simulate on this worker's share of the cores, or return what it has already simulated."""
    from gatheory.sim.ensemble import available_cores

    jobs = max(1, available_cores() // workers)
    return gt.simulate(ensemble.experiment, runs, seed=seed, jobs=jobs, observe=ensemble.observers)


@lru_cache(maxsize=256)
def _predict_once(experiment: gt.Experiment, model: "Model") -> gt.Curves:
    return gt.predict(experiment, model)


@dataclass(frozen=True)
class Figure:
    """A figure of the report: its panels, from any lab, and what its caption says.

    `number` is the thesis's and `in_paper` the companion paper's. Without one, it is our own.
    """

    name: str
    caption: str
    charts: Callable[[Lab], Iterable[Chart]]
    number: str = ""
    in_paper: int = 0


def figure(number: str = "", in_paper: int = 0) -> Callable[[Callable[[Lab], Any]], Figure]:
    """Make a figure from a function that yields charts. Its docstring is the caption."""
    return lambda charts: Figure(charts.__name__, _text_of(charts), charts, number, in_paper)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and the comparisons that put it to the test.

    A shipped claim states what the thesis says, and `found` adds what the comparisons show
    besides. `headline` puts one of the five main claims in a plain sentence.
    """

    name: str
    statement: str
    source: str
    compare: Callable[[Lab], Iterable[Judgeable]]
    kind: Kind = "exact law"
    figure: Figure | None = None
    found: str = ""
    headline: str = ""

    def comparisons(self, lab: Lab) -> list[Judgeable]:
        """Simulate and calculate all that is to be compared."""
        with _blas().limit(limits=1):  # The matrices are small, and other workers need the cores.
            return list(self.compare(lab))

    def judge(self, comparisons: list[Judgeable], alpha: float) -> Verdict:
        """Judge the comparisons together, at false-alarm probability `alpha`."""
        verdict = judge(comparisons, alpha)
        if not verdict.rivals and self.kind != "regression":
            raise GatheoryError(
                f"claim {self.name} names no rival: give a Comparison rivals={{name: curve}}, a "
                "plausible wrong curve that the data must reject"
            )
        return verdict


def claim(
    source: str, kind: Kind = "exact law", **details: Any
) -> Callable[[Callable[[Lab], Iterable[Judgeable]]], Claim]:
    """Make a claim from a function that yields comparisons. Its docstring is the statement."""

    def declare(compare: Callable[[Lab], Iterable[Judgeable]]) -> Claim:
        name, statement = compare.__name__, _text_of(compare)
        return Claim(
            name=name, statement=statement, source=source, compare=compare, kind=kind, **details
        )

    return declare


def _text_of(function: Callable[..., Any]) -> str:
    return " ".join((inspect.getdoc(function) or "").split())
