"""The outcome of a comparison, in plain types that travel between processes and into JSON."""

from typing import Literal

import msgspec

# Below this, a sample says too little about its own tails for any level to hold.
FEWEST_RUNS = 20


def spelled(*values: float) -> list[str]:
    """Write numbers to six digits, or to as many more, up to twelve, as tell them apart."""
    spellings = ([f"{value:.{digits}g}" for value in values] for digits in range(6, 13))
    return max(spellings, key=lambda texts: len(set(texts)))


class _Statistic(msgspec.Struct, frozen=True, kw_only=True, tag_field="compares"):
    """What every kind of panel says about one statistic.

    `score` is the evidence at the point with index `worst`, in standard errors, and the statistic
    fails beyond `threshold`. `doubt` says why agreement would be inconclusive, with the remedy.
    `curves` holds rivals and any other curves worth drawing. `gap_text` is the largest difference
    in these runs, and is empty where it would be nothing but noise.
    """

    name: str
    x_label: str
    axis: list[float]
    curves: dict[str, list[float]]
    runs: int
    band: str
    gap: float
    gap_text: str
    worst: int
    score: float
    threshold: float
    p_value: float
    doubt: str = ""

    @property
    def one_sided(self) -> bool:
        """Whether the band is only a bound."""
        return self.band.startswith("at ")


class Panel(_Statistic, frozen=True, kw_only=True, tag="means"):
    """A mean curve against a band, with all that is needed to draw it.

    `low` and `high` are the edges of the band, and `allowance` is the sampling error that is
    tolerated beyond them. `evidence` describes the worst point, if its mean does not tell.
    """

    log: str
    observed: list[float]
    se: list[float]
    expected: list[float]
    low: list[float]
    high: list[float]
    allowance: list[float]
    evidence: str = ""

    def describe(self) -> str:
        """Say where this statistic is furthest from what was expected."""
        at = self.worst
        allowed = (
            f"band {self.band} ({self.low[at]:.6g} to {self.high[at]:.6g}), plus"
            f" {self.allowance[at]:.2g} for sampling"
        )
        return (
            f"{self.name} at {self.x_label} {self.axis[at]:g}: observed {self.observed[at]:.6g}"
            f" (standard error {self.se[at]:.2g}, {self.runs} runs), expected"
            f" {self.expected[at]:.6g}; {self.evidence or allowed}"
        )


class SamplePanel(_Statistic, frozen=True, kw_only=True, tag="distributions"):
    """Two samples of a curve, with all that is needed to draw them.

    `observed` and `expected` hold five curves each: the lowest run, about the 10th, 50th and 90th
    percentiles, and the highest run. `differing` lists the points that fail, in order. `evidence`
    describes the worst, and `reach` says what share of runs at any point would be sure to fail.
    """

    expected_runs: int
    observed: list[list[float]]
    expected: list[list[float]]
    scores: list[float]
    differing: list[int]
    evidence: str
    reach: str

    def describe(self) -> str:
        """Say what moved, where and by how much."""
        at = self.worst
        low, median, high, was_low, was, was_high = spelled(
            *(curve[at] for curves in (self.observed, self.expected) for curve in curves[::2])
        )
        where = f"{self.name} at {self.x_label} {self.axis[at]:g}"
        text = (
            f"{where} is {self.evidence} expected: median {median} ({low} to {high}, {self.runs}"
            f" runs), expected {was} ({was_low} to {was_high}, {self.expected_runs} runs)"
        )
        if len(self.differing) > 1:
            first, last = (self.axis[self.differing[end]] for end in (0, -1))
            text += f"; {len(self.differing)} points differ, from {first:g} to {last:g}"
        return text


class Rival(msgspec.Struct, frozen=True):
    """How firmly the data reject a wrong model: its `score` must pass `threshold`."""

    name: str
    score: float
    threshold: float
    p_value: float


class Verdict(msgspec.Struct, frozen=True):
    """Whether the data agree with what was expected, at false-alarm probability `alpha`."""

    alpha: float
    panels: list[Panel | SamplePanel]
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
        for panel in self.panels:
            if 0 < panel.runs < FEWEST_RUNS:
                needs = f"has {panel.runs} runs, and needs at least {FEWEST_RUNS}"
                doubts.append(f"inconclusive: {panel.name} {needs}")
            elif panel.doubt:
                doubts.append(f"inconclusive: {panel.doubt}")
        return doubts

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        heading = f"{self.status} (false-alarm probability {self.alpha:.2g})"
        return "\n  ".join([heading, *self.findings])
