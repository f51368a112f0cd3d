"""Audit a crossover operator."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from gatheory.audit.cut_laws import CutLaw
from gatheory.audit.definitions import Definition, choices
from gatheory.audit.genomes import BitForm, Bits, Genomes
from gatheory.audit.law import Law
from gatheory.audit.matings import Parents
from gatheory.audit.naming import roundings, spell
from gatheory.audit.permutation_laws import PMX, Cycle, Order
from gatheory.audit.probe import Operator, Probe
from gatheory.audit.real_laws import SBX, Blend
from gatheory.audit.reals import Reals
from gatheory.audit.report import Report
from gatheory.audit.rounding import measured
from gatheory.audit.sampled_laws import checked_like
from gatheory.audit.site_laws import SiteLaw
from gatheory.audit.trial import DEFAULT_SEED, Question, run_trials
from gatheory.audit.variation import (
    ask_definition,
    ask_invariants,
    ask_like,
    inputs_for,
    require_genomes,
    with_probability,
    with_remarks,
)
from gatheory.model.errors import GatheoryError
from gatheory.model.operators import Cuts, OnePoint, TwoPoint, Uniform
from gatheory.model.record import Probability, checked
from gatheory.stats.significance import DEFAULT_ALPHA

Masked = Uniform | OnePoint | TwoPoint
Defined = SBX | Blend | PMX | Order | Cycle

# An operator may put either child of the pair first, or toss a coin.
_MIRRORED = (0.0, 1.0, 0.5)


def crossover(
    cross: Operator,
    law: Masked | Defined | None = None,
    *,
    like: Operator | None = None,
    probability: float = 1.0,
    lengths: Sequence[int] | None = None,
    genomes: Genomes | BitForm | None = None,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test `cross(a, b, rng) -> a child, or a pair` against a law, or one that it is `like`.

    `probability` is the chance that a mating is crossed at all, and not copied. `genomes` is
    `Reals`, `Permutations`, or the one type of binary genome that the operator is written for. By
    default it gets integer arrays of 0 and 1, and must either refuse bool arrays and lists or keep
    the invariants on them. The other arguments are as for `selection`.
    """
    scheme = checked("law", law, Masked | Defined | None)
    probability = checked("probability", probability, Probability)
    inputs = measured(inputs_for(cross, 2, genomes, lengths, like), cross, scheme, like)
    if like is not None:
        checked_like(like, law=law, probability=None if probability == 1 else probability)
        question = ask_like(like, inputs)
    elif isinstance(scheme, Definition):
        question = ask_definition(with_probability(scheme, probability), inputs)
    elif scheme is not None:
        question = _ask_masks(with_probability(scheme, probability), inputs)
    elif isinstance(inputs[0].genomes, Bits):
        known = partial(_known_laws, inputs=inputs)
        question = Question(None, partial(known, probability=probability), known)
    else:
        question = ask_invariants(inputs, probability)
    return with_remarks(run_trials("crossover", cross, question, alpha, seed, calls), cross, inputs)


def _ask_masks(scheme: Masked, inputs: tuple[Parents, ...]) -> Question:
    require_genomes(spell(scheme), inputs, Bits, Reals)
    if (shortest := min(case.length for case in inputs)) < Bits.shortest:
        raise GatheoryError(f"{spell(scheme)} needs {Bits.shortest} sites or more; got {shortest}")
    accepted = list(_variants(scheme, inputs))
    return Question(spell(scheme), lambda _: accepted, partial(_known_laws, inputs=inputs))


def _variants(scheme: Masked, inputs: tuple[Parents, ...]) -> Iterator[Law]:
    """Yield a law for each convention that `scheme` leaves open."""
    probability, paired = scheme.probability, scheme.paired
    if isinstance(scheme, Uniform):
        rate = 1 - scheme.bias
        yield SiteLaw(spell(scheme), inputs, probability, lambda _: rate, paired=paired)
        return
    variants = [scheme.but(cuts=cuts) for cuts in choices(Cuts) if scheme.cuts in (None, cuts)]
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
