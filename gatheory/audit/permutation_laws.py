"""The named laws for permutations.

A segment lies between two `cuts`, which fall as they do for `TwoPoint`. With "sites" it runs from
one site to another, both included. With "half" it is always half the genome, rounded down.
`replace` lets the two cuts or sites coincide.
"""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from gatheory.audit.definitions import Conventions, CrossoverDefinition, Definition, choices
from gatheory.audit.genomes import Genomes
from gatheory.audit.matings import Parents
from gatheory.audit.permutations import Permutations
from gatheory.audit.probe import Results
from gatheory.audit.rates import rate_at
from gatheory.model.operators import cut_places
from gatheory.model.record import Flag

Segments = Annotated[
    Literal["with-both", "sites", "with-start", "interior", "with-end", "half"],
    Meta(description="'with-both', 'sites', 'with-start', 'interior', 'with-end' or 'half'"),
]
Fill = Annotated[
    Literal["from-cut", "from-start", "mixed"],
    Meta(description="'from-cut', 'from-start' or 'mixed'"),
]
Cycles = Annotated[
    Literal["alternate", "first", "one", "each"],
    Meta(description="'alternate', 'first', 'one' or 'each'"),
]

_SEGMENTS: Conventions = {"replace": (False, True), "cuts": choices(Segments)[:-1]}


class PMX(CrossoverDefinition, frozen=True, tag="pmx"):
    """Partially mapped crossover: a child swaps its genes until it has the other parent's segment.

    If `running`, it fetches each gene from the other child as that stands, so the segment may end
    up unlike the parent's. `independent` children each have their own cuts.
    """

    cuts: Segments | None = None
    replace: Flag | None = None
    independent: Flag | None = None
    running: Flag | None = None

    genomes: ClassVar[type[Genomes]] = Permutations
    conventions: ClassVar[Conventions] = {
        "independent": (False, True),
        "running": (False, True),
    } | _SEGMENTS

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        start, stop = _segments(self, (calls, 2 if self.independent else 1), case.length, rng)
        pairs = _copies(case, calls)
        for site in range(case.length):
            call, child = np.nonzero(
                np.broadcast_to((start <= site) & (site < stop), (calls, 2, 1))[..., 0]
            )
            wanted = pairs[call, 1 - child, site] if self.running else case.genes[1 - child, site]
            place = (pairs[call, child] == wanted[:, None]).argmax(1)
            pairs[call, child, place] = pairs[call, child, site]
            pairs[call, child, site] = wanted
        return pairs


class Order(CrossoverDefinition, frozen=True, tag="order"):
    """A child keeps a segment, and has its remaining genes in the other parent's order.

    They are read and written "from-cut", starting after the segment and wrapping round, or
    "from-start". "mixed" reads from the start and writes from the cut.
    """

    cuts: Segments | None = None
    replace: Flag | None = None
    independent: Flag | None = None
    fill: Fill | None = None

    genomes: ClassVar[type[Genomes]] = Permutations
    conventions: ClassVar[Conventions] = {
        "independent": (False, True),
        "fill": choices(Fill),
    } | _SEGMENTS

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        start, stop = _segments(self, (calls, 2 if self.independent else 1), case.length, rng)
        pairs, sites = _copies(case, calls), np.arange(case.length)
        read, write = (
            np.broadcast_to((sites + stop * wraps) % case.length, pairs.shape)
            for wraps in (self.fill == "from-cut", self.fill != "from-start")
        )
        offered = np.take_along_axis(pairs[:, ::-1], read, 2)
        homes = np.take_along_axis(case.genes.argsort()[None], offered, 2)
        free = (write < start) | (write >= stop)
        call, child, _ = np.nonzero(free)
        pairs[call, child, write[free]] = offered[(homes < start) | (homes >= stop)]
        return pairs


class Cycle(CrossoverDefinition, frozen=True, tag="cycle"):
    """A child keeps some cycles of sites, and has the other parent's genes on the rest.

    It keeps "alternate" `cycles` from the left, the "first", the "one" through a random site, or
    "each" on the toss of a coin. With `skip_equal`, a site where the parents agree is no cycle.
    """

    cycles: Cycles | None = None
    skip_equal: Flag | None = None

    genomes: ClassVar[type[Genomes]] = Permutations
    conventions: ClassVar[Conventions] = {"skip_equal": (False, True), "cycles": choices(Cycles)}

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        pairs, following = _copies(case, calls), case.genes[0].argsort()[case.genes[1]]
        sites = case.telling if self.skip_equal and len(case.telling) else np.arange(case.length)
        leftmost = np.arange(case.length)
        for _ in range(case.length):
            leftmost = np.minimum(leftmost, leftmost[following])
        cycle = np.searchsorted(np.unique(leftmost[sites]), leftmost)
        kept = {
            "alternate": cycle % 2 == 0,
            "first": cycle == 0,
            "one": cycle == rng.choice(cycle[sites], (calls, 1, 1)),
            "each": (rng.random((calls, 1, case.length + 1)) < 0.5)[..., cycle],
        }
        return np.where(kept[str(self.cycles)], pairs, pairs[:, ::-1])


class Inversion(Definition, frozen=True, tag="inversion"):
    """One segment is reversed. `cuts` that can never move an end gene must be stated."""

    cuts: Segments | None = None
    replace: Flag | None = None

    genomes: ClassVar[type[Genomes]] = Permutations
    conventions: ClassVar[Conventions] = {"replace": (False, True), "cuts": ("sites", "with-both")}
    oddities: ClassVar[Conventions] = {"cuts": ("with-start", "interior", "with-end", "half")}

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        (start, stop), sites = _segments(self, (calls, 1), case.length, rng), np.arange(case.length)
        source = np.where((start <= sites) & (sites < stop), start + stop - 1 - sites, sites)
        return case.genes[0].astype(np.int16)[source]


class Swap(Definition, frozen=True, tag="swap"):
    """Two random sites swap genes. Given a `rate`, each site in turn so swaps with a random one.

    With `replace`, the two sites may be the same.
    """

    rate: Any = None
    replace: Flag | None = None

    genomes: ClassVar[type[Genomes]] = Permutations
    conventions: ClassVar[Conventions] = {"replace": (False, True)}

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        children, chosen = _copies(case, calls), rng.integers(case.length, size=calls)
        rate = None if self.rate is None else rate_at(self.rate, case.length)
        for site in range(case.length):
            hits = chosen == site if rate is None else rng.random(calls) < rate
            call = np.flatnonzero(hits)
            mate = (site + rng.integers(not self.replace, case.length, len(call))) % case.length
            children[call, 0, site], children[call, 0, mate] = (
                children[call, 0, mate],
                children[call, 0, site],
            )
        return children


def _copies(case: Parents, calls: int) -> Results:
    return np.tile(case.genes.astype(np.int16), (calls, 1, 1))


def _segments(
    law: PMX | Order | Inversion, shape: tuple[int, int], length: int, rng: np.random.Generator
) -> tuple[Results, Results]:
    """Return the first site of each segment and the one after its last, with an axis for sites."""
    if law.cuts == "half":
        start = rng.integers(length - length // 2 + 1, size=(*shape, 1))
        return start, start + length // 2
    places = range(length) if law.cuts == "sites" else cut_places(law.cuts, length)
    first = rng.integers(len(places), size=(*shape, 1))
    second = (first + rng.integers(not law.replace, len(places), first.shape)) % len(places)
    start, stop = places.start + np.sort([first, second], axis=0)
    return start, stop + (law.cuts == "sites")
