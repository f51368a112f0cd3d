"""Named laws for real and permutation genomes, each a plain sampler of its definition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any, ClassVar, Self, get_args

import msgspec
import numpy as np

from gatheory.audit.genomes import Genomes
from gatheory.audit.like_children import ChildrenLaw
from gatheory.audit.matings import Parents
from gatheory.audit.naming import spell
from gatheory.audit.probe import Probe, Results
from gatheory.audit.rates import checked_rate
from gatheory.audit.reals import Reals
from gatheory.model.record import Flag, Probability, Variant

# An operator may put either child of the pair first, or toss a coin.
_ORDERS = {0.0: "", 1.0: ", second child first", 0.5: ", either child first"}

Conventions = dict[str, tuple[Any, ...]]


def choices(annotation: Any) -> tuple[str, ...]:
    """Return the words that an annotated `Literal` allows."""
    return get_args(get_args(annotation)[0])


class Definition(Variant, frozen=True, kw_only=True):
    """A field that is left out accepts each of its `conventions`, the commonest first."""

    probability: Probability = 1.0  # that the operator acts at all

    genomes: ClassVar[type[Genomes]]
    conventions: ClassVar[Conventions] = {}
    # Values that must be stated to be accepted. A failure says so if one fits.
    oddities: ClassVar[Conventions] = {}

    def _check(self) -> None:
        """Check a `rate`, which an annotation cannot do, as it may be a function."""
        for each in msgspec.structs.fields(self):
            if each.name == "rate" and (rate := getattr(self, each.name)) is not each.default:
                msgspec.structs.force_setattr(self, each.name, checked_rate(rate))

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        """Return calls by children by sites. No convention is left open."""
        raise NotImplementedError

    def variants(self) -> Iterator[Self]:
        """Yield each way to fill in the fields that are left out."""
        left_out = {key: x for key, x in self.conventions.items() if getattr(self, key) is None}
        return self._each(left_out)

    def relatives(self) -> Iterator[Self]:
        """Yield every convention, whatever is stated."""
        return self._each(
            {key: x + self.oddities.get(key, ()) for key, x in self.conventions.items()}
        )

    def _each(self, fields: Conventions) -> Iterator[Self]:
        for values in product(*fields.values()):
            yield self.but(**dict(zip(fields, values, strict=True)))

    @property
    def idle(self) -> bool:
        """Whether it asks for nothing to change."""
        return 0 in (self.probability, getattr(self, "rate", None))

    @property
    def bounded(self) -> bool:
        """Whether every child is within the bounds."""
        return getattr(self, "bounds", None) != "ignore"


class CrossoverDefinition(Definition, frozen=True, kw_only=True):
    """With `paired`, the operator must return both children."""

    paired: Flag = False


@dataclass(frozen=True, eq=False)
class DefinedLaw(ChildrenLaw):
    """One convention of a named law. It accepts the first child alone, unless it is paired."""

    definition: Definition = field(kw_only=True)

    def rivals(self) -> list[Self]:
        """The definition decides, since a sample may show nothing of what it asks for."""
        return [] if self.definition.idle else super().rivals()

    @property
    def takes_steps(self) -> bool:
        return self.definition.genomes is Reals

    def doubt(self, probe: Probe) -> str | None:
        copies = (case.copies(self.sample(case)).all() for case in self.inputs)
        if not self.definition.idle and all(copies):
            return "what the law changes is too rare for these calls, or is lost in rounding"
        return super().doubt(probe)

    def pooled(self, case: Parents, results: Results) -> Results:
        if isinstance(self.definition, CrossoverDefinition) and self.definition.paired:
            case.require_pair(results)
        if self.definition.bounded:
            case.require_bounds(results)
        count = results.shape[1]
        both = np.concatenate([results, self.sample(case)[:, :count]], dtype=results.dtype)
        if self.definition.probability < 1:
            # A mating that is not crossed may copy the parents in either order.
            both[~case.genomes.differ(both, case.genes[::-1][:count]).any((1, 2))] = case.genes[
                :count
            ]
        return case.genomes.rounded(both)


def defined_laws(
    definitions: Sequence[Definition], probe: Probe, inputs: tuple[Parents, ...]
) -> list[DefinedLaw]:
    """Return a law for each definition, in each order of the children."""
    orders = _ORDERS if inputs[0].count == 2 else [0.0]
    return [_law(each, swapped, probe, inputs) for swapped, each in product(orders, definitions)]


def _law(
    definition: Definition, swapped: float, probe: Probe, inputs: tuple[Parents, ...]
) -> DefinedLaw:
    @cache
    def sample(case: Parents) -> Results:
        rng = probe.generator(case, repeat=3)
        children = definition.draw(case, probe.calls, rng)
        swaps, acts = rng.random((2, probe.calls, 1, 1))
        children = np.where(swaps < swapped, children[:, ::-1], children)
        genes = case.genes.astype(children.dtype)
        return np.where(acts < definition.probability, children, genes)

    name = spell(definition) + _ORDERS[swapped]
    return DefinedLaw(name, inputs, sample, "under the law", definition=definition)
