"""A kind of genome: which parents to try, what a child may hold, and what to notice in it."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from gatheory.audit.probe import Fault, Results
from gatheory.audit.quantities import Quantity, single
from gatheory.audit.touches import CUT
from gatheory.model.record import Record

# The kind of parents that every kind of genome has, and that is tried at every length.
ORDINARY = "random"

BitForm = Annotated[Literal["int", "bool", "list"], Meta(description="'int', 'bool' or 'list'")]
Form = Annotated[Literal["array", "list"], Meta(description="'array' or 'list'")]
Marks = dict[str, Results]


class Genomes(Record, frozen=True, kw_only=True):
    """`form` is how the operator takes them. Left out, a library's operator takes its usual one.

    Where a method takes `own` and `other`, they are the parent in the child's place and its mate,
    which is None under mutation. `children` are then calls by sites.
    """

    form: str | None = None

    dtype: ClassVar[type] = int
    shortest: ClassVar[int] = 3

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        """Return the `count` parents of each kind, the most telling first."""
        raise NotImplementedError

    def validated(self, children: Results) -> Results:
        """Return children by sites in a compact type, or raise `Fault` if they are no genomes."""
        raise NotImplementedError

    def bounds(self, length: int) -> tuple[Results, Results]:
        """Return the lowest and the highest gene of each site."""
        raise NotImplementedError

    def differ(self, first: Results, second: Results) -> Results:
        """Return where genes differ by more than rounding."""
        return first != second

    def rounded(self, genes: Results) -> Results:
        """Return genes as they are at the operator's precision."""
        return genes

    def touches(self, own: Results, other: Results | None, children: Results) -> Marks:
        """Return yes or no at each site, for what must be seen there before an operator passes."""
        return {"{} changes": self.differ(children, own)}

    def marks(self, own: Results, other: Results | None, children: Results) -> Marks:
        """Return yes or no for each gene, under words that follow "sites that"."""
        return {"change": self.differ(children, own)}

    def summaries(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        """Yield single numbers for each call, besides the counts of the marks."""
        return iter(())

    def details(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        """Yield what is measured at each site."""
        yield Quantity("sites", lambda site: f"site {site} of {child} changes", children != own)

    def siblings(self, parents: Results, pairs: Results) -> Iterator[Quantity]:
        """Yield single numbers that relate two children, given as calls by children by sites."""
        first, second = (self.marks(parents[i], parents[1 - i], pairs[:, i]) for i in (0, 1))
        for verb in first:
            apart = (first[verb] != second[verb]).sum(1)
            yield single(
                "children", f"the number of sites that {verb} in one child only", apart, breach=True
            )
        agree = (pairs[:, 0] == pairs[:, 1]).sum(1)
        yield single("children", "the number of sites where the two children agree", agree)

    def copy(self, genome: Results) -> Any:
        """Return a genome of its own for one call of a plain operator."""
        if self.form == "list":
            return genome.tolist()
        return genome.astype(bool if self.form == "bool" else self.dtype)


class Bits(Genomes, frozen=True, kw_only=True):
    """Genomes of 0 and 1."""

    form: BitForm | None = None

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        zeros, mixed = np.zeros(length, int), rng.permutation(length) % 2
        if count == 1:
            return {"all-0": [zeros], "all-1": [1 - zeros], ORDINARY: [mixed]}
        order = rng.permutation(length)
        return {
            "all-0 and all-1": [zeros, 1 - zeros],
            "all-1 and all-0": [1 - zeros, zeros],
            "opposite": [mixed, 1 - mixed],
            ORDINARY: [mixed, mixed ^ (order < max(2, length // 2))],
            "nearly equal": [1 - mixed, (1 - mixed) ^ (order >= length - 2)],
            "equal": [mixed, mixed],
        }

    def validated(self, children: Results) -> Results:
        bits = children.astype(bool)
        if (foreign := children != bits).any():
            raise Fault("alphabet", f"it returned the allele {children[foreign][0]}, not 0 or 1")
        return bits.view(np.int8)

    def bounds(self, length: int) -> tuple[Results, Results]:
        return np.zeros(length), np.ones(length)

    def touches(self, own: Results, other: Results | None, children: Results) -> Marks:
        touches = super().touches(own, other, children)
        if other is not None and (own != other).all():
            touches[CUT] = np.diff(children != own)
        return touches

    def marks(self, own: Results, other: Results | None, children: Results) -> Marks:
        return {"change": children != own, "change to 1": children > own}
