"""Sections 4.3 and 4.4: mutation and crossover, on populations that the claims supply."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.model.operators import Crossover
from gatheory.theory import cumulants, operators
from gatheory.theory.sites import Sites
from pytest_gatheory.claims.tools import (
    Comparisons,
    boltzmann_ga,
    breed,
    columns,
    exactly,
    over,
    side_by_side,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

RECORDED = ("k1", "k2", "k3", "k4", "q")
WEIGHTS = np.array([1.0, 0.5, 1.5, 0.75, 1.25, 1.0])
MEANS = np.array([0.5, 0.8, 0.5, 0.2, 0.6, 0.5])
# Twenty genomes in which the sites are as tightly linked as their means allow.
LINKED = columns(MEANS, 20)
_SITES, _MOMENTS = Sites(WEIGHTS, np.ones(6)), MEANS ** cumulants.ORDERS[:, None]
_PROBLEM = gt.Paramagnet(6, tuple(WEIGHTS))

# No figure uses these operators, so only their references hold their whole runs.
_GA = boltzmann_ga(
    gt.OneMax(600), gt.Uniform(), population=20, generations=30, mutation=0.002, strength=0.3
)
VARIANTS = tuple(
    Ensemble(name, experiment, runs=1000, floor=300, models=())
    for name, experiment in {
        "paired_uniform": _GA.but(crossover=gt.Uniform(0.3, paired=True)),
        "paired_diploid": _GA.but(
            problem=gt.Diploid(100, 30), crossover=gt.BitSimulated(paired=True)
        ),
        "universal": _GA.but(selection=gt.Boltzmann(0.3, sampling="universal")),
        "asexual": _GA.but(crossover=gt.NoCrossover(), noise=gt.Noise(variance=200)),
    }.items()
)


def _children(lab: Lab, floor: int = 20_000, **changes: object) -> Floats:
    return breed(lab, LINKED, floor, keep=False, problem=_PROBLEM, **changes).rows[:, 1, :5].T


@claim("Rattray (1996), (4.4)", "self-test")
def mutation_flips(lab: Lab) -> Comparisons:
    """Mutation flips every allele, at every site and in every genome, independently and with the
    stated probability, whether flips are rare or common."""
    length, size = 130, 10
    for rate in (0.03, 0.3):
        runs = breed(
            lab, np.ones((size, length)), 6000, keep=True, mutation=rate, selection=gt.NoSelection()
        )
        flips, case = runs.alleles(1) < 0, f"rate {rate}"
        by_site = flips.sum(1, dtype=np.int16)
        yield gt.Comparison(
            f"share flipped, {case}", Estimate.from_runs(by_site / size), rate, x_label="site"
        )
        by_genome = Estimate.from_runs(flips.sum(2, dtype=np.int16) / length)
        high = {"a rate 3% higher": 1.03 * rate}
        yield gt.Comparison(f"share flipped, {case}", by_genome, rate, x_label="genome")
        scores = (by_site.sum(1) - size * length * rate) / np.sqrt(
            size * length * rate * (1 - rate)
        )
        shift = (high["a rate 3% higher"] - rate) * np.sqrt(size * length / (rate * (1 - rate)))
        yield gt.Comparison(
            f"standardised flip count, {case}",
            Estimate.from_runs(np.column_stack([scores, scores**2]), [1, 2]),
            [0, 1],
            rivals={"a rate 3% higher": [shift, 1 + shift**2]},
            x_label="moment",
        )


@claim("Rattray (1996), (4.6) and (4.7)")
def mutation_cumulants(lab: Lab) -> Comparisons:
    """On independent sites, mutation changes the four cumulants by (4.6) and q by (4.7)."""
    rates = np.array([0, 0.02, 0.05, 0.2, 0.5, 0.8, 1])

    def expected(rate: float) -> list[float]:
        after = operators.mutate(_SITES.cumulants(_MOMENTS), rate, _SITES, _MOMENTS)
        return [
            *cumulants.of_sample(after, 20),
            operators.mutate_correlation(np.mean(MEANS**2), rate),
        ]

    yield from side_by_side(
        RECORDED,
        over(rates, lambda rate: _children(lab, mutation=rate, crossover=gt.BitSimulated())),
        exactly(rates, expected),
        {"alleles redrawn, not flipped": exactly(rates / 2, expected)},
        x_label="mutation rate",
    )


@claim("Rattray (1996), (4.8)", "self-test")
def crossover_masks(lab: Lab) -> Comparisons:
    """Uniform crossover takes each allele from the first parent with probability a, independently
    of other sites: any two sites agree in origin with correlation (2a - 1)²."""
    biases = np.array([0.1, 0.3, 0.5])
    for length in (130, 1100):

        def origins(bias: float) -> list[Floats]:
            parents = np.outer([1, -1], np.ones(length))
            crossover = gt.Uniform(bias, paired=True)
            runs = breed(
                lab, parents, 1500, keep=True, selection=gt.NoSelection(), crossover=crossover
            )
            child = runs.alleles(1)[:, 0]
            any_two = (runs["k2"][:, 1] - length) / (length * (length - 1))
            return [any_two, *(np.mean(child[:, lag:] * child[:, :-lag], 1) for lag in (1, 64))]

        yield from side_by_side(
            [
                f"correlation of {pair}, N = {length}"
                for pair in ("any two sites", "neighbours", "sites 64 apart")
            ],
            over(biases, origins),
            np.tile((2 * biases - 1) ** 2, (3, 1)),
            {"a lower by 0.05": np.tile((2 * biases - 1.1) ** 2, (3, 1))},
            x_label="bias a",
        )


def _crossed(crossover: Crossover) -> Floats:
    before = cumulants.of_distribution(LINKED @ WEIGHTS, np.array(1 / 20))
    return operators.cross(before, crossover, _SITES.cumulants(_MOMENTS))


@claim("Rattray (1996), (4.9a), (4.9b) and (4.10)")
def crossover_cumulants(lab: Lab) -> Comparisons:
    """Crossover keeps the mean and the pool's q, and takes the variance the share 2a(1 - a) of the
    way to that of independent sites."""
    biases = np.array([0, 0.1, 0.2, 0.35, 0.5])

    def expected(crossover: Crossover) -> list[float]:
        return [*cumulants.of_sample(_crossed(crossover), 20)[:2], np.mean(MEANS**2)]

    yield from side_by_side(
        ("k1", "k2", "q"),
        over(biases, lambda bias: _children(lab, crossover=gt.Uniform(bias))[[0, 1, 4]]),
        exactly(biases, lambda bias: expected(gt.Uniform(bias))),
        {"the variance is unchanged": exactly(biases, lambda _: expected(gt.NoCrossover()))},
        x_label="bias a",
    )


@claim("Rattray (1996), (4.9c) and (4.9d)", "correction")
def crossover_higher_cumulants(lab: Lab) -> Comparisons:
    """On linked sites, K₃ and K₄ after crossover need terms that (4.9c) and (4.9d) leave out."""
    biases = np.array([0, 0.1, 0.2, 0.35, 0.5])

    def expected(bias: float, remainder: bool) -> Floats:
        after = _crossed(gt.Uniform(bias)) + remainder * operators.crossover_remainder(
            LINKED, WEIGHTS, bias
        )
        return cumulants.of_sample(after, 20)[2:]

    printed = exactly(biases, lambda bias: expected(bias, False))
    for index, observed in enumerate(
        over(biases, lambda bias: _children(lab, 40_000, crossover=gt.Uniform(bias))[2:4])
    ):
        yield gt.Comparison(
            RECORDED[2 + index],
            observed,
            [expected(bias, True)[index] for bias in biases],
            rivals={f"(4.9{'cd'[index]}) as printed": printed[index]},
            x_label="bias a",
        )


@claim("Rattray (1996), section 4.4", "self-test")
def bit_simulated_drift(lab: Lab) -> Comparisons:
    """Bit-simulated crossover samples once: pooled or paired, q rises by (1 - q)/P."""
    sizes = np.array([2, 4, 10, 20])
    for paired in (False, True):

        def rise(size: int) -> Floats:
            start = lab.rng.choice([-1, 1], (size, 70))
            q = breed(lab, start, 3000, crossover=gt.BitSimulated(paired=paired))["q"]
            return (q[:, 1] - q[:, 0]) / (1 - q[:, 0])

        yield gt.Comparison(
            f"rise in q / (1 - q), {'paired' if paired else 'pooled'}",
            over(sizes, rise)[0],
            1 / sizes,
            rivals={"sampling twice": 1 - (1 - 1 / sizes) ** 2},
            x_label="population P",
            log="xy",
        )
