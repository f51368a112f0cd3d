"""Decide what is only rounding in real genes. The bounds alone cannot say.

Steps may be tiny beside wide bounds, and single precision is coarse beside narrow ones. So a few
calls, apart from those that are tested, show the size of the steps and the precision of the genes.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gatheory.audit.definitions import Definition
from gatheory.audit.genomes import ORDINARY
from gatheory.audit.matings import Parents
from gatheory.audit.probe import Operator, Probe, Results
from gatheory.audit.reals import Reals
from gatheory.model.curves import Floats

_CALLS = 200
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)

Samples = dict[Parents, Results]


class MeasuredReals(Reals, frozen=True, kw_only=True):
    """Real genes with a typical `step`, perhaps in `single` precision.

    If single precision is `too_coarse` to show the law, the operator is held to double.
    """

    step: float = np.inf
    single: bool = False
    too_coarse: bool = False

    @property
    def tolerance(self) -> Floats:
        slack = np.minimum(self.rounding * self.width, self.step / 1000) + self._last_digits
        # Arithmetic may lose several of the last digits, as far as the steps leave room for that.
        digit = self.single * _SINGLE_EPSILON * self.magnitude
        return slack + np.clip(self.step / 20, 2 * digit, 32 * digit)

    def rounded(self, genes: Results) -> Results:
        return genes.astype(np.float32).astype(float) if self.single else genes

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        """In single precision, give parents that it holds exactly, and within the bounds."""
        kinds = super().parents(count, length, rng)
        if not self.single:
            return kinds
        low, high = (bound.astype(np.float32) for bound in self.bounds(length))
        low = np.where(low < np.array(self.low), np.nextafter(low, high), low)
        high = np.where(high > np.array(self.high), np.nextafter(high, low), high)
        return {kind: self.rounded(genes).clip(low, high) for kind, genes in kinds.items()}


def measured(
    inputs: tuple[Parents, ...], operator: Operator, law: object, like: Operator | None
) -> tuple[Parents, ...]:
    """Return the inputs, with a tolerance that the steps of the law stand well above.

    Only where there is no law do the operator's own steps count.
    """
    genomes = inputs[0].genomes
    if not isinstance(genomes, Reals):
        return inputs
    reals = MeasuredReals(genomes.low, genomes.high, form=genomes.form, rounding=genomes.rounding)
    # On the other inputs, steps are short by design.
    cases = [case for case in inputs if case.kind in (ORDINARY, "equal") and not case.crowded]
    ours = _sampled(operator, cases)
    if callable(like):
        due = _sampled(like, cases)
    elif isinstance(law, Definition) and law.genomes is Reals:
        variant, rng = next(law.variants()), np.random.default_rng(0)
        due = {case: variant.draw(case, _CALLS, rng) for case in cases}
    else:
        due = ours if law is None else {}
    step = _typical_step(due, reals.but(step=0, single=_single(due)))
    if step == np.inf and inputs[0].count == 1:
        reals = reals.but(rounding=0)  # A mutation too rare to have shown a step may take any.
    coarse = reals.but(step=step, single=True)
    # An operator cannot hide behind its precision: that must resolve the steps and the range.
    too_coarse = np.any(coarse.tolerance > np.minimum(step / 4, reals.width / 1000))
    if too_coarse or not (_single(ours) or _single(due)):
        reals = reals.but(step=step, too_coarse=_single(ours))
    else:
        reals = coarse
    return tuple(replace(case, genomes=reals) for case in inputs)


def _sampled(operator: Operator, cases: list[Parents]) -> Samples:
    probe = Probe(operator, seed=0, calls=_CALLS, stream=2)
    return {case: probe.results(case) for case in probe.answered(cases)}


def _single(samples: Samples) -> bool:
    """Go by the values, since a list or a library may have dropped their type."""
    with np.errstate(over="ignore"):
        return bool(samples) and all((x.astype(np.float32) == x).all() for x in samples.values())


def _typical_step(samples: Samples, reals: Reals) -> float:
    """Return the lower quartile of the steps, on the kind of parents where it is least."""
    by_kind: dict[str, list[Floats]] = {}
    for case, children in samples.items():
        sizes = np.abs(reals.steps(case.genes[0], case.genes[-1], children))
        # Between equal parents, large terms may cancel and leave crumbs.
        if (taken := sizes > reals.tolerance * (500 if case.kind == "equal" else 1)).any():
            by_kind.setdefault(case.kind, []).append(sizes[taken])
    quartiles = (np.quantile(np.concatenate(sizes), 0.25) for sizes in by_kind.values())
    return float(min(quartiles, default=np.inf))
