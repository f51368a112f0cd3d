"""Audit a crossover operator."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import get_args

from gatheory.audit.cut_laws import CutLaw
from gatheory.audit.genomes import BitForm
from gatheory.audit.law import Law
from gatheory.audit.matings import Parents
from gatheory.audit.naming import roundings, spell
from gatheory.audit.probe import Operator, Probe
from gatheory.audit.report import Report
from gatheory.audit.site_laws import SiteLaw
from gatheory.audit.trial import DEFAULT_SEED, Question, run_trials
from gatheory.audit.variation import inputs_for, with_probability, with_remarks
from gatheory.model.operators import Cuts, OnePoint, TwoPoint, Uniform
from gatheory.model.record import Probability, checked
from gatheory.stats.significance import DEFAULT_ALPHA

Masked = Uniform | OnePoint | TwoPoint

_ALL_CUTS = get_args(get_args(Cuts)[0])
# An operator may put either child of the pair first, or toss a coin.
_MIRRORED = (0.0, 1.0, 0.5)


def crossover(
    cross: Operator,
    law: Masked | None = None,
    *,
    probability: float = 1.0,
    lengths: Sequence[int] | None = None,
    genomes: BitForm | None = None,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test `cross(a, b, rng) -> a child, or a pair` against a law.

    `probability` is the chance that a mating is crossed at all, and not copied. `genomes` names
    the one type that the operator is written for; by default it gets integer arrays, and must
    either refuse bool arrays and lists or keep the invariants on them. The other arguments are
    as for `selection`.
    """
    scheme = checked("law", law, Masked | None)
    probability = checked("probability", probability, Probability)
    inputs = inputs_for(cross, 2, genomes, lengths)

    def suspects(probe: Probe) -> list[Law]:
        return _known_laws(probe, inputs)

    if scheme is None:
        question = Question(None, lambda probe: _known_laws(probe, inputs, probability), suspects)
    else:
        scheme = with_probability(scheme, probability)
        question = Question(spell(scheme), lambda _: list(_variants(scheme, inputs)), suspects)
    return with_remarks(run_trials("crossover", cross, question, alpha, seed, calls), cross, inputs)


def _variants(scheme: Masked, inputs: tuple[Parents, ...]) -> Iterator[Law]:
    """Yield a law for each convention that `scheme` leaves open."""
    probability, paired = scheme.probability, scheme.paired
    if isinstance(scheme, Uniform):
        rate = 1 - scheme.bias
        yield SiteLaw(spell(scheme), inputs, probability, lambda _: rate, paired=paired)
        return
    variants = [scheme.but(cuts=cuts) for cuts in _ALL_CUTS if scheme.cuts in (None, cuts)]
    if isinstance(scheme, TwoPoint) and scheme.replace is None:
        variants = [each.but(replace=replace) for replace in (False, True) for each in variants]
    for mirrored, each in product(_MIRRORED, variants):
        yield CutLaw(spell(each), inputs, probability, each, mirrored, paired=paired)


def _known_laws(probe: Probe, inputs: tuple[Parents, ...], probability: float = 1.0) -> list[Law]:
    """Return the known laws, with parameters estimated on the first input."""
    masks = inputs[0].masks(probe.results(inputs[0]))
    crossed = masks[masks.any(1) & ~masks.all(1)]
    swapped = (crossed if len(crossed) else masks).mean()
    rarer = roundings(min(swapped, 1 - swapped))
    schemes: list[Masked] = [Uniform(x if swapped > 0.5 else round(1 - x, 12)) for x in rarer]
    if (masks[:, 1:] != masks[:, :-1]).sum(1).max() <= 2:
        schemes = [OnePoint(), TwoPoint(), *schemes]
    estimates = roundings(len(crossed) / len(masks)) if probability == 1 and len(crossed) else []
    return [
        law
        for chance, scheme in product(dict.fromkeys([probability, *estimates]), schemes)
        for law in _variants(scheme.but(probability=chance), inputs)
    ]
