"""The parents that crossover and mutation are tried on, and what holds of any children."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, count, product
from typing import Any

import numpy as np

from gatheory.audit.adapted import AdaptedVariation
from gatheory.audit.genomes import ORDINARY, Bits, Genomes
from gatheory.audit.probe import Fault, Operator, Results, as_array
from gatheory.audit.reals import Reals

# Up to this length whole outcomes are counted, and findings spell out the parents.
SHORT = 10
# Beyond this length, real genomes and permutations get only ordinary parents.
_DEAR = 64


@dataclass(frozen=True)
class Parents:
    """One genome to mutate or two to cross. Results are calls by children by sites.

    In a `crowded` brood, every other row has different parents, whose genes must not leak.
    """

    genomes: Genomes
    kind: str
    count: int
    length: int
    optional: bool = False
    crowded: bool = False

    def __str__(self) -> str:
        plain = "parents" if self.count == 2 else "genomes"
        forms = {"int": "int arrays", "bool": "bool arrays", "list": "lists"}
        form = forms.get(str(self.genomes.form), plain)
        words = f"{self.kind} {form} of length {self.length}"
        if self.length <= SHORT and not isinstance(self.genomes, Reals):
            words += f" ({spelled(self.genes)})"
        return words + " in a brood with others" * self.crowded

    @cached_property
    def genes(self) -> Results:
        """Parents by sites."""
        return _kinds(self.genomes, self.count, self.length)[self.kind]

    @property
    def bounds(self) -> tuple[Results, Results]:
        """The lowest and the highest gene of each site."""
        return self.genomes.bounds(self.length)

    @cached_property
    def telling(self) -> Results:
        """The sites at which a child shows whether it was changed: not those where mates agree."""
        if self.count == 1:
            return np.arange(self.length)
        return np.flatnonzero(self.genomes.differ(*self.genes))

    def masks(self, results: Results) -> Results:
        """Return where the first child differs from the first parent, at the telling sites."""
        return self.genomes.differ(results[:, 0], self.genes[0])[:, self.telling]

    def copies(self, results: Results) -> Results:
        """Return, as calls by children, whether each is a copy of a parent."""
        return np.any([~self.genomes.differ(results, each).any(-1) for each in self.genes], 0)

    def each_child(
        self, results: Results
    ) -> Iterator[tuple[Results, Results | None, Results, str]]:
        """Yield the parent in a child's place, its mate, the child in each call, and its name."""
        names = ["the child"] if results.shape[1] == 1 else ["the first child", "the second child"]
        for index, name in enumerate(names):
            mate = self.genes[1 - index] if self.count == 2 else None
            yield self.genes[index], mate, results[:, index], name

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Yield the children of one mating after another."""
        earlier: Sequence[object] = ()
        for result in self._calls(operator, rng):
            children = as_array(result, self.length)
            if children.shape not in ((self.length,), (1, self.length), self.genes.shape):
                raise Fault("output size", f"it returned shape {children.shape}")
            children = self.genomes.validated(children.reshape(-1, self.length))
            # Changing the arguments in place is fine: each call has copies of its own.
            nested = isinstance(result, list | tuple) and len(result) == len(children)
            objects = result if nested else [result]
            if any(_shared(*pair) for pair in combinations([*objects, *earlier], 2)):
                raise Fault("shared objects", "two children use the same memory")
            earlier = objects
            yield children

    def _calls(self, operator: Operator, rng: np.random.Generator) -> Iterator[Any]:
        if not isinstance(operator, AdaptedVariation):
            while True:
                yield operator(*map(self.genomes.copy, self.genes), rng)
        crowded = self.crowded and operator.rows > 1
        others = _kinds(self.genomes, self.count, self.length, seed=1)[self.kind]
        for call in count():
            ours = slice(call % 2, None, 2) if crowded else slice(None)
            matings = np.repeat(others[None], operator.rows, axis=0)
            matings[ours] = self.genes
            young = operator.breed(matings, self.genomes, rng)
            if len(young) != operator.rows:
                raise Fault("output size", f"it returned {len(young)} rows for {operator.rows}")
            yield from young[ours]

    def require_pair(self, results: Results) -> None:
        """Raise `Fault` unless each mating gave two children."""
        if results.shape[1] != 2:
            raise Fault("output size", f"on {self}, it returned one child, and the law has two")

    def require_bounds(self, results: Results) -> None:
        """Raise `Fault` if a real gene is out of bounds."""
        if isinstance(self.genomes, Reals) and (outside := self.genomes.outside(results)).any():
            call, child, site = np.argwhere(outside)[0]
            low, high = (bound[site] for bound in self.bounds)
            evidence = f"site {site} became {results[call, child, site]}, not {low:g} to {high:g}"
            raise Fault("bounds", f"on {self}, {evidence}")

    def require_inheritance(self, results: Results) -> None:
        """Raise `Fault` unless a pair holds both parents' genes at each site, or a child one."""
        ways = (self.genes[: results.shape[1]], self.genes[::-1][: results.shape[1]])
        broken = np.all([self.genomes.differ(results, way).any(1) for way in ways], 0)
        if broken.any():
            call, site = np.argwhere(broken)[0]
            old, new = (
                " and ".join(f"{gene:g}" for gene in genes[:, site])
                for genes in (self.genes, results[call])
            )
            young = "pair" if results.shape[1] == 2 else "child"
            evidence = f"site {site} has {old} in the parents, and {new} in the {young}"
            raise Fault("alleles conserved", f"on {self}, {evidence}")


def spelled(genomes: Results) -> str:
    """Write short genomes, whose genes are single digits."""
    return " and ".join("".join(map(str, genome)) for genome in genomes)


def _kinds(genomes: Genomes, parents: int, length: int, seed: int = 0) -> dict[str, Results]:
    kinds = genomes.parents(parents, length, np.random.default_rng([length, seed]))
    return {kind: np.array(genes) for kind, genes in kinds.items()}


def _shared(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.shares_memory(first, second)
    return first is second and not isinstance(first, tuple)


def parent_cases(
    operator: Operator, parents: int, genomes: Genomes, lengths: Sequence[int]
) -> tuple[Parents, ...]:
    """Return the inputs for an operator on so many `parents`, the most telling first."""
    lengths = sorted(set(lengths), reverse=True)
    kinds = _kinds(genomes, parents, lengths[0])
    if isinstance(genomes, Bits):
        # The parameters of a known law are estimated on the first, so it is the longest.
        chosen = list(product(kinds, lengths))
    else:
        # Wrong conventions are ruled out on the first, so it is cheap. Long genomes are dear.
        chosen = [
            (kind, length)
            for length in sorted(lengths, key=lambda length: abs(length - SHORT))
            for kind in kinds
            if kind == ORDINARY or length <= max(_DEAR, lengths[-1])
        ]
    cases = [Parents(genomes, kind, parents, length) for kind, length in chosen]
    ordinary = next(case for case in cases if case.kind == ORDINARY)
    if isinstance(operator, AdaptedVariation):
        cases += [replace(ordinary, crowded=True)] * (operator.rows > 1)
    elif genomes == Bits():
        cases += [replace(ordinary, genomes=Bits(form=x), optional=True) for x in ("bool", "list")]
    return tuple(cases)
