"""How a claim is declared, and what it has to work with."""

import inspect
import zlib
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

import gatheory as gt
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Size, checked
from gatheory.stats.comparison import Judgeable, judge
from gatheory.stats.verdict import Verdict
from pytest_gatheory.settings import Settings

if TYPE_CHECKING:
    from gatheory.sim.observers import Observer
    from gatheory.theory.prediction import Model

Kind = Literal["exact law", "approximation", "breakdown", "equivalence", "identity", "regression"]
# What a pass says about the thesis. "beyond" marks results that are not the thesis's.
Finding = Literal["reproduced", "breaks down", "differs", "beyond", "unchanged"]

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


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and the comparisons that put it to the test."""

    name: str
    statement: str
    source: str
    compare: Callable[[Lab], Iterable[Judgeable]]
    kind: Kind = "exact law"
    finding: Finding = "reproduced"

    def judge(self, lab: Lab, alpha: float) -> Verdict:
        """Run the comparisons, and judge them together at false-alarm probability `alpha`."""
        with _blas().limit(limits=1):  # The matrices are small, and other workers need the cores.
            verdict = judge(self.compare(lab), alpha)
        if not verdict.rivals and self.kind != "regression":
            raise GatheoryError(
                f"claim {self.name} names no rival: give a Comparison rivals={{name: curve}}, a "
                "plausible wrong curve that the data must reject"
            )
        return verdict


def claim(
    source: str, kind: Kind = "exact law", finding: Finding = "reproduced"
) -> Callable[[Callable[[Lab], Iterable[Judgeable]]], Claim]:
    """Make a claim from a function that yields comparisons. Its docstring is the statement."""

    def declare(compare: Callable[[Lab], Iterable[Judgeable]]) -> Claim:
        statement = " ".join((inspect.getdoc(compare) or "").split())
        return Claim(
            name=compare.__name__,
            statement=statement,
            source=source,
            compare=compare,
            kind=kind,
            finding=finding,
        )

    return declare
