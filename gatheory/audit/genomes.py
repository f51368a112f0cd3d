"""The genomes that crossover and mutation are tried on, and the invariants of their children."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from gatheory.audit.probe import Fault, Operator, Results, as_array
from gatheory.audit.report import Report
from gatheory.model.record import checked

# Even and odd, short enough to count whole masks, and longer than any machine word.
DEFAULT_LENGTHS = (4, 9, 200)
Lengths = Annotated[
    tuple[Annotated[int, Meta(ge=3, le=1000)], ...],
    Meta(min_length=1, description="a list of whole numbers from 3 to 1,000"),
]
GenomeType = Annotated[Literal["int", "bool", "list"], Meta(description="'int', 'bool' or 'list'")]

_COPIES: dict[str, Callable[[Results], Any]] = {
    "int": lambda genome: genome.copy(),
    "bool": lambda genome: genome.astype(bool),
    "list": lambda genome: genome.tolist(),
}


@dataclass(frozen=True)
class Parents:
    """One or two genomes, each made by repeating a pattern of alleles such as "0" or "0011"."""

    patterns: tuple[str, ...]
    length: int
    genome_type: str
    optional: bool = False

    @property
    def measured(self) -> bool:
        """Only uniform parents show where every allele of a child came from."""
        return len(self.patterns[0]) == 1

    def __str__(self) -> str:
        alleles = " and ".join(f"all-{p}" for p in self.patterns) if self.measured else "mixed"
        form = "lists" if self.genome_type == "list" else f"{self.genome_type} arrays"
        return f"{alleles} {form} of length {self.length}"

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Yield one mask after another: where the first child differs from the first parent."""
        parents = np.array([np.resize(list(map(int, p)), self.length) for p in self.patterns])
        copy, pool = _COPIES[self.genome_type], parents.sum(0)
        earlier: Sequence[object] = ()
        while True:
            result = operator(*map(copy, parents), rng)
            children = self._children(result)
            if len(parents) == 2:
                _check_inheritance(children.sum(0), len(children), pool)
            # Changing the arguments in place is fine: each call has copies of its own.
            nested = isinstance(result, list | tuple) and len(result) == len(children)
            objects = result if nested else [result]
            if any(_shared(*pair) for pair in combinations([*objects, *earlier], 2)):
                raise Fault("shared objects", "two children use the same memory")
            earlier = objects
            yield children[0] != parents[0]

    def _children(self, result: object) -> Results:
        children = as_array(result, self.length)
        most = len(self.patterns)
        if children.shape not in ((self.length,), (1, self.length), (most, self.length)):
            raise Fault("output size", f"it returned shape {children.shape}")
        foreign = children[children != children.astype(bool)]
        if foreign.size:
            raise Fault("alphabet", f"it returned the allele {foreign[0]}, not 0 or 1")
        return children.reshape(-1, self.length)


def _check_inheritance(ones: Results, children: int, pool: Results) -> None:
    """A pair holds the parents' alleles at each site, and a single child one of the two."""
    broken = ones != pool if children == 2 else (ones > pool) | (ones < pool - 1)
    if broken.any():
        site = broken.argmax()
        evidence = f"site {site} has {pool[site]} ones in the parents and {ones[site]:g} in"
        raise Fault("alleles conserved", f"{evidence} the {'pair' if children == 2 else 'child'}")


def _shared(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.shares_memory(first, second)
    return first is second and not isinstance(first, tuple)


def parent_cases(
    parents: int, lengths: Sequence[int], genomes: GenomeType | None
) -> tuple[Parents, ...]:
    """Return the inputs for an operator on so many `parents`, the longest first."""
    lengths = sorted(set(checked("lengths", lengths, Lengths)), reverse=True)
    main = checked("genomes", genomes, GenomeType | None) or "int"
    uniform = [("0", "1")[:parents], ("1", "0")[:parents]]
    mixed = ("0011", "0101")[:parents]
    others = () if genomes else ("bool", "list")
    return (
        *(Parents(patterns, length, main) for patterns, length in product(uniform, lengths)),
        Parents(mixed, lengths[0], main),
        *(Parents(mixed, lengths[0], other, optional=True) for other in others),
    )


def with_type_advice(report: Report, genomes: GenomeType | None) -> Report:
    """Point to `genomes` where the operator may only have been given the wrong type."""
    if genomes or not report.failures.keys() & {"error", "output size", "alphabet"}:
        return report
    advice = "if it is written for one type of genome, say so: genomes='list', 'bool' or 'int'"
    return replace(report, notes=[*report.notes, advice])
