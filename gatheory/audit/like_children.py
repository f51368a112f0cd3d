"""Compare the children of a crossover or mutation with a sample of those that are due."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from gatheory.audit.law import Evidence
from gatheory.audit.matings import SHORT, Parents, spelled
from gatheory.audit.naming import name_of
from gatheory.audit.probe import Fault, Operator, Probe, Results
from gatheory.audit.quantities import Quantity, single
from gatheory.audit.reals import Reals
from gatheory.audit.sampled_laws import SampledLaw, skipped, trusted
from gatheory.audit.touches import Touched, Touches, first_doubt, pooled_touches
from gatheory.model.errors import GatheoryError

# So many of the commonest outcomes are compared one by one.
_OUTCOMES = 100


@dataclass(frozen=True, eq=False)
class ChildrenLaw(SampledLaw):
    """A crossover or mutation known by its children."""

    def rivals(self) -> list[Self]:
        def idle(case: Parents, children: Results) -> Results:
            skips = np.random.default_rng(self.inputs.index(case)).random(len(children)) < 0.1
            parents = case.genes[: children.shape[1]].astype(children.dtype)
            return np.where(skips[:, None, None], parents, children)

        def shorter(case: Parents, children: Results) -> Results:
            assert isinstance(case.genomes, Reals)
            return children - 0.2 * case.genomes.steps(case.genes[0], case.genes[-1], children)

        rivals = [self.altered("one call in ten is idle", idle)]
        return rivals + [self.altered("steps are a fifth shorter", shorter)] * self.takes_steps

    @property
    def takes_steps(self) -> bool:
        """Whether real genes get new values, and are not only exchanged."""
        return any(
            case.genomes.steps(case.genes[0], case.genes[-1], self.sample(case)).any()
            for case in self.inputs
            if isinstance(case.genomes, Reals)
        )

    def overall(self, probe: Probe) -> Iterator[Evidence]:
        yield from super().overall(probe)
        yield from self._touches(probe)

    def doubt(self, probe: Probe) -> str | None:
        return super().doubt(probe) or first_doubt(self._touches(probe))

    def _touches(self, probe: Probe) -> list[Touches]:
        counts = []
        for case in probe.answered(self.inputs):
            both = self.pooled(case, probe.results(case))
            for own, other, children, child in case.each_child(both):
                acts = np.sum(~case.copies(children[probe.calls :]))
                for event, marks in case.genomes.touches(own, other, children).items():
                    seen, due = (half.sum(0) for half in np.split(marks, 2))
                    counts.append(Touched(f"in {child} {event}", case.length, seen, due, acts))
        return pooled_touches(counts, self.source)

    def pooled(self, case: Parents, results: Results) -> Results:
        ours, due = (
            ("one child", "two children")[x.shape[1] - 1] for x in (results, self.sample(case))
        )
        if ours != due:
            raise Fault(
                "output size", f"on {case}, it returned {ours}, against {due} {self.source}"
            )
        return case.genomes.rounded(super().pooled(case, results))

    def summaries(self, case: Parents, results: Results) -> Iterator[Quantity]:
        for own, other, children, child in case.each_child(results):
            yield single("counts", f"{child} is a copy of a parent", case.copies(children))
            for verb, marked in case.genomes.marks(own, other, children).items():
                yield single("counts", f"the number of sites of {child} that {verb}", marked.sum(1))
            if other is not None:
                new = case.genomes.differ(children, own) & case.genomes.differ(children, other)
                name = f"the number of genes of {child} that neither parent has there"
                yield single("counts", name, new.sum(1), breach=True)
            yield from case.genomes.summaries(own, other, children, child)
        if results.shape[1] == 2:
            yield from case.genomes.siblings(case.genes, results)

    def details(self, case: Parents, results: Results) -> Iterator[Quantity]:
        for own, other, children, child in case.each_child(results):
            yield from case.genomes.details(own, other, children, child)
            marks = case.genomes.marks(own, other, children)
            pairings = {f"both {verb}": marked for verb, marked in marks.items()}
            if isinstance(case.genomes, Reals):
                # Two sites that share a step never move apart, which shows far sooner.
                signs = np.sign(case.genomes.steps(own, other, children)).astype(np.int8)
                pairings["step the same way, less those that step opposite ways,"] = signs
            for words, values in pairings.items():
                if case.length > 1 and values.any():
                    yield _together(values, words, child)
        if not isinstance(case.genomes, Reals):
            yield from _outcomes(case, results)


def _together(values: Results, words: str, child: str) -> Quantity:
    """Multiply each pair of sites. On a long genome, add the pairs at each distance on a ring."""
    length = values.shape[1]
    if length <= SHORT:
        first, second = np.triu_indices(length, 1)

        def pair(index: int) -> str:
            sites = f"sites {first[index]} and {second[index]} of {child}"
            return (
                f"{sites} {words}"
                if values.dtype == bool
                else f"the product of the signs of the steps at {sites}"
            )

        return Quantity("site correlation", pair, values[:, first] * values[:, second])
    power = np.abs(fft.rfft(values.astype(np.float32))) ** 2
    return Quantity(
        "site correlation",
        lambda index: f"the number of pairs of sites of {child}, {index + 1} apart, that {words}",
        np.rint(fft.irfft(power, length)[:, 1 : length // 2 + 1]).astype(np.int16),
    )


def _outcomes(case: Parents, results: Results) -> Iterator[Quantity]:
    """Compare whole results: each common one, and their rarity, which shows impossible ones."""
    rows = np.ascontiguousarray(results.reshape(len(results), -1))
    whole = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, firsts, kinds, counts = np.unique(whole, True, True, True)
    yield single("outcomes", "the number of calls with the same result", counts[kinds])
    if case.length <= SHORT:
        # Ties are ordered by the outcome itself, which favours neither sample.
        common = np.argsort(-counts, kind="stable")[:_OUTCOMES]

        def name(index: int) -> str:
            return f"it returns {spelled(results[firsts[common[index]]])}"

        yield Quantity("outcomes", name, kinds[:, None] == common)


def like_children(like: Operator, probe: Probe, inputs: tuple[Parents, ...]) -> ChildrenLaw:
    """Return the law of a trusted crossover or mutation, on the parents that it can take."""
    twin, refusals = trusted(like, probe, inputs)
    usable, name = [case for case in inputs if case not in refusals], name_of(like)
    if twin.only_copies(usable):
        raise GatheoryError(f"like={name} must change something, but it only copies its input")
    return ChildrenLaw(f"like={name}", usable, twin.results, f"for {name}", skipped(like, refusals))
