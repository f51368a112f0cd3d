"""Audit a mutation operator."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gatheory.audit.definitions import Definition
from gatheory.audit.genomes import BitForm, Bits, Genomes
from gatheory.audit.matings import Parents
from gatheory.audit.naming import roundings, spell
from gatheory.audit.permutation_laws import Inversion, Swap
from gatheory.audit.probe import Operator, Probe
from gatheory.audit.rates import Rate, checked_rate, rate_at
from gatheory.audit.real_laws import Gaussian, Polynomial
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
from gatheory.model.operators import BitFlip, Flips
from gatheory.model.record import Count, Flag, Probability, Record, checked
from gatheory.stats.significance import DEFAULT_ALPHA

Defined = Polynomial | Gaussian | Inversion | Swap


def mutation(
    mutate: Operator,
    law: BitFlip | Flips | Defined | Rate | None = None,
    *,
    like: Operator | None = None,
    rate: Rate | None = None,
    redraw: bool = False,
    flips: int | None = None,
    probability: float = 1.0,
    lengths: Sequence[int] | None = None,
    genomes: Genomes | BitForm | None = None,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test `mutate(genome, rng) -> genome` against a law, or one that it is `like`.

    `rate`, `redraw`, `flips` and `probability` state a law by the fields of `BitFlip` or `Flips`,
    and a plain number as the law is a rate. Given so, a rate may also be "1/N", or a function
    of the length. The other arguments are as for `crossover`.
    """
    probability = checked("probability", probability, Probability)
    inputs = inputs_for(mutate, 1, genomes, lengths, like)
    given = {"law": law, "rate": rate, "flips": flips}
    if len(named := [f"{key}={x!r}" for key, x in given.items() if x is not None]) > 1:
        raise GatheoryError(f"give {named[0]} or {named[1]}, not both")
    if not isinstance(law, Record | None):
        law, rate = None, law
    if checked("redraw", redraw, Flag) and rate is None:
        raise GatheoryError("redraw needs a rate; give both as keywords, or both to BitFlip")

    scheme = checked("law", law, BitFlip | Flips | Defined | None)
    inputs = measured(inputs, mutate, scheme, like)
    known = partial(_known_laws, inputs=inputs)

    def ask(stated: SiteLaw) -> Question:
        require_genomes(str(stated), inputs, Bits)
        return Question(str(stated), lambda _: [stated], known)

    if like is not None:
        checked_like(like, **given, probability=None if probability == 1 else probability)
        question = ask_like(like, inputs)
    elif isinstance(scheme, Definition):
        question = ask_definition(with_probability(scheme, probability), inputs)
    elif scheme is not None:
        question = ask(_of_record(with_probability(scheme, probability), inputs))
    elif rate is not None:
        question = ask(_at_rate(checked_rate(rate), probability, inputs, redraw))
    elif flips is not None:
        question = ask(_exactly(flips, probability, inputs))
    elif isinstance(inputs[0].genomes, Bits):
        question = Question(None, partial(known, probability=probability), known)
    else:
        question = ask_invariants(inputs, probability)
    report = run_trials("mutation", mutate, question, alpha, seed, calls)
    return with_remarks(report, mutate, inputs)


def _of_record(scheme: BitFlip | Flips, inputs: tuple[Parents, ...]) -> SiteLaw:
    match scheme:
        case BitFlip():
            law = _at_rate(scheme.rate, scheme.probability, inputs, scheme.redraw)
        case Flips():
            law = _exactly(scheme.flips, scheme.probability, inputs)
    return replace(law, name=spell(scheme))


def _at_rate(
    rate: Rate, probability: float, inputs: tuple[Parents, ...], redraw: bool = False
) -> SiteLaw:
    laws = {
        length: BitFlip(rate_at(rate, length), redraw)
        for length in sorted({case.length for case in inputs})
    }
    by_length = ", ".join(f"{law.rate:.3g} at length {length}" for length, law in laws.items())
    name = f"rate={rate:g}" if isinstance(rate, float) else f"rate={by_length}"
    name += ", redraw=True" * redraw + _sometimes(probability)
    return SiteLaw(name, inputs, probability, lambda length: laws[length].flip_rate)


def _exactly(flips: int, probability: float, inputs: tuple[Parents, ...]) -> SiteLaw:
    flips, shortest = checked("flips", flips, Count), min(case.length for case in inputs)
    if not 1 <= flips <= shortest:
        raise GatheoryError(
            f"flips must be from 1 to the shortest of lengths ({shortest}); got {flips}"
        )
    return SiteLaw(f"flips={flips}{_sometimes(probability)}", inputs, probability, None, flips)


def _sometimes(probability: float) -> str:
    return "" if probability == 1 else f", probability={probability:g}"


def _known_laws(
    probe: Probe, inputs: tuple[Parents, ...], probability: float = 1.0
) -> list[SiteLaw]:
    """Return the known laws, with parameters estimated on the first input."""
    masks = inputs[0].masks(probe.results(inputs[0]))
    counts = masks.sum(1)
    estimates = roundings((counts > 0).mean()) if probability == 1 and counts.any() else []
    laws = []
    for chance in dict.fromkeys([probability, *estimates]):
        rates = roundings(min(1, masks.mean() / chance)) if chance else []
        laws += [_at_rate(rate, chance, inputs) for rate in rates]
        laws.append(_at_rate("1/N", chance, inputs))
        if 1 <= counts.max() <= min(case.length for case in inputs):
            laws.append(_exactly(counts.max(), chance, inputs))
    return laws
