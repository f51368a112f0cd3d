"""The outcome of a comparison, in plain types that travel between processes and into JSON."""

from typing import Literal

import msgspec

# Below this, a sample says too little about its own tails for any level to hold.
FEWEST_RUNS = 20


class Panel(msgspec.Struct, frozen=True):
    """One statistic of a verdict, with all that is needed to draw it.

    `low` and `high` are the edges of the band, and `allowance` is the sampling error that is
    tolerated beyond them. `score` is the distance beyond the band, in standard errors, at the
    point with index `worst`. `curves` holds rivals and any other curves worth drawing.
    """

    name: str
    x_label: str
    log: str
    axis: list[float]
    observed: list[float]
    se: list[float]
    expected: list[float]
    low: list[float]
    high: list[float]
    allowance: list[float]
    curves: dict[str, list[float]]
    runs: int
    band: str
    gap: float
    gap_text: str
    worst: int
    score: float
    p_value: float

    def describe(self) -> str:
        """Say where this statistic is furthest from what was expected."""
        at = self.worst
        return (
            f"{self.name} at {self.x_label} {self.axis[at]:g}: observed {self.observed[at]:.6g}"
            f" (standard error {self.se[at]:.2g}, {self.runs} runs), expected"
            f" {self.expected[at]:.6g}; band {self.band} ({self.low[at]:.6g} to"
            f" {self.high[at]:.6g}), plus {self.allowance[at]:.2g} for sampling"
        )


class Rival(msgspec.Struct, frozen=True):
    """How firmly the data reject a wrong model: its `score` must pass `threshold`."""

    name: str
    score: float
    threshold: float
    p_value: float


class Verdict(msgspec.Struct, frozen=True):
    """Whether the data agree with what was expected, at false-alarm probability `alpha`."""

    alpha: float
    panels: list[Panel]
    rivals: list[Rival]

    @property
    def p_value(self) -> float:
        """The smallest `alpha` at which the data would have failed."""
        return min(panel.p_value for panel in self.panels)

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """Inconclusive means that the data agree, but would have agreed with too much."""
        if self.p_value < self.alpha:
            return "fail"
        return "inconclusive" if self._doubts() else "pass"

    @property
    def passed(self) -> bool:
        """True only for a conclusive agreement."""
        return self.status == "pass"

    @property
    def findings(self) -> list[str]:
        """Why this is not a pass, one line each."""
        failures = [panel.describe() for panel in self.panels if panel.p_value < self.alpha]
        return failures or self._doubts()

    def _doubts(self) -> list[str]:
        doubts = [
            f"inconclusive: the data do not reject the rival '{rival.name}'; use more runs"
            for rival in self.rivals
            if not rival.p_value < self.alpha
        ]
        return doubts + [
            f"inconclusive: {panel.name} has {panel.runs} runs, and needs at least {FEWEST_RUNS}"
            for panel in self.panels
            if 0 < panel.runs < FEWEST_RUNS
        ]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        heading = f"{self.status} (false-alarm probability {self.alpha:.2g})"
        return "\n  ".join([heading, *self.findings])
