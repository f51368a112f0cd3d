"""The kinds of genome: which parents to try, what a child may hold, and what to notice in it."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from gatheory.audit.probe import Fault, Results
from gatheory.model.record import Record

# The kind of parents that every kind of genome has, and that is tried at every length.
ORDINARY = "random"

Marks = dict[str, Results]


class Genomes(Record, frozen=True, kw_only=True):
    """`form` is how the operator takes them. Left out, a library's operator takes its usual one."""

    form: str | None = None

    dtype: ClassVar[type] = int
    shortest: ClassVar[int] = 3

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        """Return the `count` parents of each kind, the plainest first."""
        raise NotImplementedError

    def validated(self, children: Results) -> Results:
        """Return children by sites in a compact type, or raise `Fault` if they are no genomes."""
        raise NotImplementedError

    def marks(self, own: Results, other: Results, children: Results) -> Marks:
        """Return calls by sites of yes or no, under words that follow "sites that".

        `own` is the parent in the child's place, and `other` its mate, or else itself again.
        """
        return {"change": self.differ(children, own)}

    def differ(self, first: Results, second: Results) -> Results:
        """Return where genes differ by more than rounding."""
        return first != second

    def show(self, genome: Results) -> str:
        """Write a short genome."""
        return "".join(map(str, genome))

    def copy(self, genome: Results) -> Any:
        """Return a genome of its own for one call of a plain operator."""
        if self.form == "list":
            return genome.tolist()
        return genome.astype(bool if self.form == "bool" else self.dtype)


BitForm = Annotated[Literal["int", "bool", "list"], Meta(description="'int', 'bool' or 'list'")]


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
