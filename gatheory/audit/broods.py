"""Where a library breeds many children in one call, are they alike and independent?

If they are, dealing them afresh into other broods changes nothing. So half the broods are
compared with the other half dealt afresh, and no law is needed.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from gatheory.audit.adapted import BROOD, AdaptedVariation
from gatheory.audit.matings import Parents
from gatheory.audit.probe import Case, Probe, Results
from gatheory.audit.quantities import Contrast, Quantity, contrast, single

_FIRST, _SECOND = np.triu_indices(BROOD, 1)


def brood_evidence(probe: Probe, cases: Iterable[Case]) -> Iterator[Contrast]:
    """Test each place in a brood, and each pair of places, on all the inputs together."""
    half = probe.calls // BROOD // 2
    if not (isinstance(probe.operator, AdaptedVariation) and probe.operator.rows > 1 and half):
        return
    totals: dict[str, Results] = {}
    for case in probe.answered(cases):
        if isinstance(case, Parents) and not case.crowded:
            own, other, children, _ = next(case.each_child(probe.results(case)[: 2 * half * BROOD]))
            for verb, marks in case.genomes.marks(own, other, children).items():
                broods = _half_dealt(marks, probe.generator(case, repeat=2))
                totals[verb] = totals.get(verb, 0) + _likeness(broods)
    for verb, total in totals.items():
        for quantity in _quantities(verb, total):
            yield contrast(quantity, half, "if children were alike and independent", "broods")


def _half_dealt(marks: Results, rng: np.random.Generator) -> Results:
    """Return broods by rows by sites. Rows keep their parity, which may set the parents' order."""
    rows = np.arange(len(marks)).reshape(2, -1, 2)
    rows[1] = rng.permuted(rows[1], axis=0)
    return marks[rows.reshape(-1, BROOD)]


def _likeness(broods: Results) -> Results:
    """Return each row's marks, each pair's differences, and whether only some rows have any."""
    counts = broods.sum(2)
    apart = (broods[:, _FIRST] != broods[:, _SECOND]).sum(2)
    return np.column_stack([counts, apart, counts.any(1) & ~counts.all(1)])


def _quantities(verb: str, total: Results) -> Iterator[Quantity]:
    counts, apart, uneven = np.split(total, [BROOD, -1], axis=1)
    sites = f"over all inputs, the number of sites that {verb} in"
    yield Quantity("brood", lambda row: f"{sites} child {row}", counts)
    yield Quantity(
        "brood",
        lambda pair: f"{sites} only one of children {_FIRST[pair]} and {_SECOND[pair]}",
        apart,
    )
    yield single("brood", f"{sites} only one of two children", apart.mean(1))
    yield single("brood", f"the number of inputs where sites {verb} in only some children", uneven)
