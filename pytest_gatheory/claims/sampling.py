"""Chapter 2: a finite population as a sample from an infinite one."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.special import erfc
from scipy.stats import binom

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.plot.charts import Chart, Trace
from gatheory.sim.observers import Samples
from gatheory.sim.runs import Runs, run_block
from gatheory.theory import cumulants, density
from gatheory.theory.sites import Sites
from pytest_gatheory.claims.tools import (
    BY_SIZE,
    GAUSSIAN,
    Charts,
    Comparisons,
    exactly,
    over,
    side_by_side,
    step_of,
    weigh,
)
from pytest_gatheory.declarations import Lab, claim, figure

SIZES = (2, 3, 5, 10, 20, 50, 100)


# The cumulants of a parent that is 1 with probability 1/4, and otherwise 0.
_TWO_VALUED = np.array([1 / 4, 3 / 16, 3 / 32, -3 / 128])


def _over_all_samples(lab: Lab) -> list[Estimate]:
    """Return the simulator's cumulants, averaged over every sample of the two-valued parent."""
    return exactly(
        SIZES,
        lambda size: (
            binom.pmf(np.arange(size + 1), size, 1 / 4)
            @ weigh(lab, np.tri(size + 1, size, -1)).cumulants
        ),
    )


@figure()
def sample_cumulants(lab: Lab) -> Charts:
    """The cumulants of a sample of P, averaged over every possible sample of a parent that is 1
    with probability 1/4 and otherwise 0. Solid lines are (2.9), and dashed ones the parent's."""
    sizes = np.geomspace(2, 100, 60)
    lines, points = (
        exactly(sizes, partial(cumulants.of_sample, _TWO_VALUED)),
        _over_all_samples(lab),
    )
    for index, name in enumerate(("k2", "k3", "k4"), 1):
        parent = Estimate.exact(np.full(len(sizes), _TWO_VALUED[index]), sizes)
        traces = [
            Trace(name, "sample of P", points[index], lines[index]),
            Trace(f"{name}, parent", "parent", None, parent, dashed=True),
        ]
        yield Chart(name, traces, **BY_SIZE)


@claim(
    "Rattray (1996), (2.9) and (2.10)",
    figure=sample_cumulants,
    headline="A population of P has the cumulants of the infinite one that it is drawn from, "
    "with known corrections in 1/P.",
    found="They are exact, for P from 2 to 100.",
)
def finite_sample_cumulants(lab: Lab) -> Comparisons:
    """A sample of P from any parent has the expected cumulants (2.9)."""
    gamma = over(
        SIZES, lambda n: weigh(lab, lab.rng.gamma(4, size=(lab.repeats(8000), n))).cumulants.T
    )
    parents = {
        "every sample of two values": (_TWO_VALUED, _over_all_samples(lab)),
        "gamma parent": (np.array([4.0, 4, 8, 24]), gamma),
    }
    sizes = np.array(SIZES)
    for case, (parent, observed) in parents.items():
        expected = exactly(SIZES, partial(cumulants.of_sample, parent))
        dropped = expected[3].mean + 6 * (1 - 1 / sizes) * parent[1] ** 2 / sizes
        for order in range(4):
            rivals = {f"no correction, {case}": parent[order]}
            rivals |= {f"no K₂² in (2.9d), {case}": dropped} if order == 3 else {}
            label = f"k{order + 1}, {case}"
            yield gt.Comparison(label, observed[order], expected[order], rivals=rivals, **BY_SIZE)


@claim("Rattray (1996), (2.14) and (4.3)")
def random_start(lab: Lab) -> Comparisons:
    """A random population of six has the cumulants (4.3) corrected by (2.9), and no correlation,
    at lengths on both sides of the simulator's word and vector boundaries."""
    lengths = (1, 20, 63, 64, 65, 155, 512, 513, 1100)

    def standardised(length: int) -> Floats:
        experiment = step_of(6, problem=gt.OneMax(length), generations=0)
        first = run_block(experiment, lab.next_seed(), range(lab.repeats(20_000))).rows[:, 0, :5]
        return first.T * length ** np.array([-0.5, -1, -1.5, -2, 0.5])[:, None]

    def expected(size: int) -> list[Estimate]:
        def at(length: int) -> list[float]:
            parent = Sites(np.full(1, length**-0.5), np.array([length])).cumulants(np.zeros((4, 1)))
            return [*cumulants.of_sample(parent, size), 0]

        return exactly(lengths, at)

    names = ("κ₁ / √N", "κ₂ / N", "κ₃ / √N³", "κ₄ / N²", "q √N")
    rivals = {"a population of five": expected(5)}
    yield from side_by_side(
        names, over(lengths, standardised), expected(6), rivals, x_label="length N", log="x"
    )


@dataclass
class _Fingerprints:
    """Collects what makes each run unique: its whole course, in full precision."""

    generations: tuple[int, ...] = ()
    seen: list[bytes] = field(default_factory=list)

    def measure(self, runs: Runs) -> Samples:
        self.seen.extend(row.tobytes() for row in runs.rows)
        return iter(())


@claim("the definition of an ensemble, Rattray (1996), section 2.3", "self-test")
def runs_are_independent(lab: Lab) -> Comparisons:
    """No two runs share their random numbers, within an ensemble or between seeds, and runs with
    neighbouring numbers are uncorrelated."""
    experiment = step_of(20, problem=gt.Paramagnet(155), generations=20, mutation=0.01)
    fingerprints, runs = _Fingerprints(), 4000
    repeats = []
    first_seed = lab.next_seed()
    for seed in (first_seed, first_seed + 1):
        gt.simulate(experiment, runs, seed=seed, jobs=1, observe=[fingerprints])
        repeats.append(len(fingerprints.seen) - len(set(fingerprints.seen)))
    shared = {"each stream serves two runs": [runs / 2, runs]}
    yield gt.Comparison(
        "repeated runs", Estimate.exact(repeats, [1, 2]), 0, rivals=shared, x_label="seeds"
    )
    first = run_block(experiment.but(generations=0), lab.next_seed(), range(lab.repeats(10_000)))
    signs, lags = np.sign(first["k1"][:, 0]), np.arange(1, 9)
    (products,) = over(lags, lambda lag: signs[:-8] * signs[lag : len(signs) - 8 + lag])
    shared = {"each stream serves two runs": 0.5 * (lags == 1)}
    yield gt.Comparison("correlation of runs", products, 0, rivals=shared, x_label="lag")


@claim("Rattray (1996), (2.11)", "approximation")
def gram_charlier_density(lab: Lab) -> Comparisons:
    """Four cumulants and the Gram-Charlier series give a very good approximation: here to the
    likeliest 99% of one-max with 155 sites of mean allele 0.8."""
    phenotypes, chances = np.arange(-155.0, 156, 2), binom.pmf(np.arange(156), 155, 0.9)
    parent, rising = cumulants.of_distribution(phenotypes, chances), np.sort(chances)
    likely = chances >= rising[np.cumsum(rising) > 0.01][0]
    phenotypes = phenotypes[likely]
    yield gt.Comparison(
        "density",
        Estimate.exact(chances[likely] / 2, phenotypes),
        density.gram_charlier(parent, phenotypes),
        gt.Percent(0.9),
        rivals={"Gaussian": density.gram_charlier(parent * [1, 1, 0, 0], phenotypes)},
        x_label="phenotype R",
    )


@claim("Rattray (1996), (2.16)")
def best_member(lab: Lab) -> Comparisons:
    """The best of P independent Gaussian phenotypes has the mean (2.16)."""
    observed = over(
        SIZES, lambda size: weigh(lab, lab.rng.standard_normal((lab.repeats(4000), size))).best
    )
    expected = exactly(SIZES, lambda size: density.best_member(GAUSSIAN, size))
    rivals = {"the large-P limit √(2 ln P)": [np.sqrt(2 * np.log(SIZES))]}
    yield from side_by_side(["best"], observed, expected, rivals, **BY_SIZE)


@claim("Rattray (1996), (4.53)", "correction")
def closest_member(lab: Lab) -> Comparisons:
    """Under stabilizing selection the best member obeys (4.53) with erfc(R / √(2 K₂)). The
    printed erfc(R) is right only at K₂ = 1/2."""
    parent, sizes = np.array([0, 20.0, 0, 0]), SIZES[2:]

    def closest(size: int) -> Floats:
        phenotypes = lab.rng.normal(0, np.sqrt(20), (lab.repeats(8000), size))
        return -weigh(lab, phenotypes, problem=gt.SubsetSum(1, target=0)).best

    def printed(size: int) -> float:
        integrand = lambda r: erfc(r) ** (size - 1) * r * r * np.exp(-r * r / 40)  # noqa: E731
        return 2 * size * quad(integrand, 0, 2)[0] / np.sqrt(40 * np.pi)

    expected = exactly(sizes, lambda size: density.closest_square(parent, 0, size))
    yield from side_by_side(
        ["least (R - target)²"],
        over(sizes, closest),
        expected,
        {"(4.53) as printed": exactly(sizes, printed)},
        x_label="population P",
        log="xy",
    )


@claim("Rattray (1996), (4.54) and (4.55)", "approximation")
def closest_member_flat(lab: Lab) -> Comparisons:
    """Near the target the population may be taken as flat, with a height that allows for its
    kurtosis."""
    parent, sizes = np.array([0, 1, 0, -0.8]), (20, 40, 80, 160, 320)
    yield gt.Comparison(
        "least (R - target)²",
        exactly(sizes, lambda size: density.closest_square(parent, 0, size))[0],
        exactly(sizes, lambda size: density.closest_square_flat(parent, size))[0],
        gt.Factor(1.01),
        rivals={"no kurtosis": [density.closest_square_flat(GAUSSIAN, size) for size in sizes]},
        x_label="population P",
        log="xy",
    )
