"""Genomes that hold each of 0 to N - 1 once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gatheory.audit.genomes import ORDINARY, Form, Genomes, Marks
from gatheory.audit.probe import Fault, Results
from gatheory.audit.quantities import Quantity, single


class Permutations(Genomes, frozen=True, kw_only=True):
    """Genomes that hold each of 0 to N - 1 once."""

    form: Form | None = None

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        sites, order = np.arange(length), rng.permutation(length)

        def cycled(*groups: Results) -> Results:
            """Move genes round each group of sites."""
            moved = sites.copy()
            for group in groups:
                moved[group] = np.roll(group, 1)
            return moved

        # No gene is its own index, nor its own inverse, so code that mixes them up shows.
        genome = cycled(rng.permutation(length))
        if count == 1:
            return {ORDINARY: [genome], "sorted": [sites]}
        mates = {
            ORDINARY: cycled(*np.array_split(order, 2 if length > 4 else 1)),
            "many-cycled": cycled(*np.array_split(order, -(-2 * length // 5))),
            "reversed": sites[::-1],
            "rotated": np.roll(sites, 1),
            "nearly equal": cycled(order[:2]),
            "equal": sites,
        }
        return {kind: [genome, genome[mate]] for kind, mate in mates.items()}

    def validated(self, children: Results) -> Results:
        sites = np.arange(children.shape[1])
        if (wrong := (np.sort(children) != sites).any(1)).any():
            lost = np.setdiff1d(sites, children[wrong][0])[0]
            raise Fault("alphabet", f"a child is no permutation: it lacks the gene {lost}")
        return children.astype(np.int16)

    def bounds(self, length: int) -> tuple[Results, Results]:
        return np.zeros(length), np.full(length, length - 1)

    def touches(self, own: Results, other: Results | None, children: Results) -> Marks:
        # In a crossover that keeps a segment, it is the ends that seldom stay.
        kept = {} if other is None else {"{} stays": (children == own) & (own != other)}
        return super().touches(own, other, children) | kept

    def marks(self, own: Results, other: Results | None, children: Results) -> Marks:
        marks = {"change": children != own, "get a gene from the right": _moves(own, children) > 0}
        if other is not None:
            marks["get the other parent's gene"] = (children == other) & (own != other)
        return marks

    def summaries(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        for whose, parent in _named(own, other).items():
            gaps = _gaps(parent, children)
            kept = f"the number of {whose} neighbours that {child} keeps"
            yield single("neighbours", kept, (np.abs(gaps) == 1).sum(1))
            yield single("neighbours", f"{kept} in the same order", (gaps == 1).sum(1))
            distance = np.abs(_moves(parent, children)).sum(1)
            yield single("steps", f"the distance of {child}'s genes from {whose} sites", distance)

    def details(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        yield from super().details(own, other, children, child)
        yield Quantity(
            "sites",
            lambda site: f"the old place of the gene at site {site} of {child}",
            np.argsort(own)[children],
        )
        kept = np.abs(_gaps(own, children)) == 1
        yield Quantity(
            "neighbours", lambda at: f"{child} keeps {own[at]} next to {own[at + 1]}", kept
        )


def _named(own: Results, other: Results | None) -> dict[str, Results]:
    return {"its parent's": own} | ({} if other is None else {"the other parent's": other})


def _moves(parent: Results, children: Results) -> Results:
    """Return how far to the right each site's gene lies in the parent."""
    return np.argsort(parent)[children] - np.arange(len(parent))


def _gaps(parent: Results, children: Results) -> Results:
    """Return how far apart each two neighbours of the parent lie in the child."""
    places = np.empty_like(children)
    np.put_along_axis(places, children, np.arange(len(parent)), axis=1)
    return np.diff(places[:, parent])
