"""Audit a mutation operator."""

from collections.abc import Callable, Sequence

from gatheory.audit.genomes import (
    DEFAULT_LENGTHS,
    GenomeType,
    Parents,
    parent_cases,
    with_type_advice,
)
from gatheory.audit.judge import DEFAULT_SEED, judge, roundings, with_probability
from gatheory.audit.probe import Operator, Probe
from gatheory.audit.report import Report
from gatheory.audit.site_laws import SiteLaw
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Count, Flag, Probability, checked
from gatheory.stats.significance import DEFAULT_ALPHA

Rate = float | Callable[[int], float]


def mutation(
    mutate: Operator,
    rate: Rate | None = None,
    *,
    redraw: bool = False,
    flips: int | None = None,
    probability: float = 1.0,
    lengths: Sequence[int] = DEFAULT_LENGTHS,
    genomes: GenomeType | None = None,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test that `mutate(genome, rng) -> genome` flips each site independently at `rate`.

    `rate` may be a function of the length, such as `lambda n: 1 / n`. With `redraw`, a site that
    mutates gets a random allele, and so flips half as often. `flips` replaces `rate` for an
    operator that flips exactly so many sites. `probability` is the chance that a genome is
    mutated at all. The other arguments are as for `crossover`.
    """
    probability = checked("probability", probability, Probability)
    redraw = checked("redraw", redraw, Flag)
    inputs = parent_cases(1, lengths, genomes)
    if rate is not None and flips is not None:
        raise GatheoryError(f"give rate or flips, not both; got {rate} and {flips}")
    if redraw and rate is None:
        raise GatheoryError("redraw needs a rate; got none")
    law = None
    if rate is not None:
        law = _at_rate(rate, probability, inputs, redraw)
    elif flips is not None:
        law = _exactly(flips, probability, inputs)
    report = judge(
        "mutation",
        mutate,
        stated=str(law) if law else None,
        accepted=lambda probe: [law] if law else _known_laws(probe, inputs, probability),
        suspects=lambda probe: _known_laws(probe, inputs),
        alpha=alpha,
        seed=seed,
        calls=calls,
    )
    return with_type_advice(report, genomes)


def _at_rate(
    rate: Rate, probability: float, inputs: tuple[Parents, ...], redraw: bool = False
) -> SiteLaw:
    rates = {
        length: checked("rate", rate(length) if callable(rate) else rate, Probability)
        for length in sorted({case.length for case in inputs})
    }
    by_length = ", ".join(f"{value:.3g} at length {length}" for length, value in rates.items())
    name, share = f"rate={by_length}" if callable(rate) else f"rate={rate:g}", 1.0
    if redraw:
        name, share = f"{name}, redraw=True", 0.5
    return SiteLaw(
        with_probability(name, probability), inputs, probability, lambda n: share * rates[n]
    )


def _exactly(flips: int, probability: float, inputs: tuple[Parents, ...]) -> SiteLaw:
    flips, shortest = checked("flips", flips, Count), min(case.length for case in inputs)
    if not 1 <= flips <= shortest:
        raise GatheoryError(
            f"flips must be from 1 to the shortest of lengths ({shortest}); got {flips}"
        )
    return SiteLaw(
        with_probability(f"flips={flips}", probability), inputs, probability, None, flips
    )


def _known_laws(
    probe: Probe, inputs: tuple[Parents, ...], probability: float = 1.0
) -> list[SiteLaw]:
    """Return the known laws, with parameters estimated on the longest genome."""
    masks = probe.results(inputs[0])
    counts = masks.sum(1)
    estimates = roundings((counts > 0).mean()) if probability == 1 else []
    laws = []
    for chance in dict.fromkeys([probability, *estimates]):
        rates = roundings(min(1, masks.mean() / chance)) if chance else []
        laws += [_at_rate(rate, chance, inputs) for rate in rates]
        laws.append(_at_rate(lambda n: 1 / n, chance, inputs))
        if 1 <= counts.max() <= min(case.length for case in inputs):
            laws.append(_exactly(counts.max(), chance, inputs))
    return laws
