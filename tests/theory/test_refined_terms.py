"""Each term of the refined model is needed: with it a curve follows simulation, without it not."""

import inspect
from functools import cache

import numpy as np
import pytest

import gatheory as gt
from gatheory.theory import contest, hitchhiking, linkage, phenotypes, refined, response, sites
from gatheory.theory.prediction import unbounded

UNLINKED = gt.BitSimulated()


def case(problem, population, generations, mutations, selection, crossover=None, *, runs):
    experiment = gt.Experiment(
        problem=problem,
        population=population,
        generations=generations,
        mutation=mutations if isinstance(mutations, gt.BitFlip) else mutations / problem.length,
        selection=selection,
        crossover=crossover or gt.Uniform(),
    )
    return experiment, runs


SCALES = gt.Paramagnet(300, 1e-5 ** np.linspace(0, 1, 300))
CLUMPED = gt.BitFlip(0.04, probability=0.3)
PAIRS, TRIPLES = gt.Tournament(2), gt.Tournament(3)
CASES = {
    "tournament": case(gt.OneMax(300), 50, 30, 1, TRIPLES, runs=10_000),
    "boltzmann": case(gt.OneMax(300), 50, 25, 1, gt.Boltzmann(0.5), runs=4000),
    "truncation": case(gt.OneMax(100), 200, 12, 1, gt.Truncation(0.3), runs=2000),
    "ten members": case(gt.OneMax(300), 10, 10, 1, gt.Boltzmann(0.3), UNLINKED, runs=40_000),
    "small ranks": case(gt.OneMax(500), 12, 3, 1, PAIRS, runs=200_000),
    "waiting": case(gt.OneMax(300), 20, 120, 0.3, TRIPLES, runs=3000),
    "rare": case(gt.OneMax(300), 30, 400, 0.025, PAIRS, UNLINKED, runs=500),
    "no mutation": case(gt.OneMax(60), 20, 40, 0, PAIRS, UNLINKED, runs=10_000),
    "weak crossover": case(
        gt.OneMax(500), 40, 12, 1, gt.Boltzmann(0.3), gt.Uniform(0.25), runs=60_000
    ),
    "many scales": case(SCALES, 60, 40, 0, TRIPLES, UNLINKED, runs=1000),
    "switching": case(
        gt.Switching(60, 25, 50), 100, 40, 0.2, gt.Boltzmann(0.7), UNLINKED, runs=2000
    ),
    "diploid": case(gt.Diploid(100, 50), 12, 40, 0.3, gt.Boltzmann(0.4), UNLINKED, runs=30_000),
    "subset sum": case(gt.SubsetSum(100, 20), 40, 40, 0, gt.Boltzmann(0.03), runs=3000),
    "short sum": case(gt.SubsetSum(45, 15), 70, 6, 0.4, gt.Boltzmann(0.05), UNLINKED, runs=40_000),
    "late sum": case(gt.SubsetSum(100, 20), 40, 230, 0, gt.Boltzmann(0.03), runs=4000),
    "some mutate": case(gt.OneMax(100), 100, 40, CLUMPED, PAIRS, runs=1000),
    "some cross": case(gt.OneMax(100), 200, 20, 1, PAIRS, gt.Uniform(probability=0.7), runs=500),
    "two cuts": case(gt.OneMax(100), 1000, 8, 1, PAIRS, gt.TwoPoint(), runs=2000),
}

# By term: the case and curve that show it, the gap allowed in per cent of the range, and the fault.
TERMS = {
    "1: classes by scale": ("many scales", "k1", 0.5, refined.Setting, "by_scale=True", ""),
    "1: lone copies": ("diploid", "Q", 7.5, sites.Carriers, "len(values) == 3", "False"),
    "2: double steps": (
        "two cuts",
        "best",
        0.3,
        phenotypes.of_sites,
        "v = (1 - tau * tau) / 4",
        "v, counts = (1 - tau * tau) / 4e6, counts * 1e6",
    ),
    "2: no ripples": ("rare", "k1", 1, phenotypes.of_sites, "-mass.min() / 10", "0"),
    "2: linkage's skew": ("boltzmann", "best", 0.9, phenotypes.with_cumulants, "1e-2]", "1e9]"),
    "3: skew of runs": ("weak crossover", "k3", 18, contest.hold, "3 * v12", "0"),
    "3: ranks displace": ("small ranks", "k2", 1.5, contest.hold, "if ranked:", "if False:"),
    "4: sample's spread": (
        "ten members",
        "k1",
        0.4,
        refined._mean_spread,
        "not setting.boltzmann",
        "True",
    ),
    "5: linkage offsets": (
        "waiting",
        "k1",
        0.65,
        refined._carrier_weights,
        "population.cumulants[1]",
        "population.unlinked[1]",
    ),
    "5: gains add up": ("ten members", "k1", 0.4, response.respond, "range(8)", "range(0)"),
    "6: skew of luck": ("switching", "q", 2, refined._drift, "third - 2", "- 2"),
    "6: inherited luck": ("tournament", "k1", 0.5, refined._drift, " + inherited * varying", ""),
    "6: large families": ("waiting", "k1", 0.65, refined._drift, "inherited**1.5", "inherited**2"),
    "6: narrowing": ("tournament", "k1", 0.5, hitchhiking.advance, " * outcome.narrowing", ""),
    "6: coalescence": ("waiting", "best", 0.75, hitchhiking.advance, " * (1 - duplication)", ""),
    "6: long tails": (
        "boltzmann",
        "q",
        2.8,
        refined.Setting,
        "if self.boltzmann else",
        "if False else",
    ),
    "7: repeated sites": ("truncation", "k3", 3, linkage.relax, "3 * linkage.pairs", "0"),
    "7: drift's skew": ("weak crossover", "k3", 18, linkage.relax, "6 * covariance", "0"),
    "7: inherited skew": (
        "weak crossover",
        "k3",
        18,
        hitchhiking.advance,
        "+ concentration @",
        "+ 0 * concentration @",
    ),
    "7: distances": (
        "two cuts",
        "k2",
        1,
        linkage._parted_by_cuts,
        "(1 - roots**2), parted",
        "(1 - roots**2), 0 * parted + 1 / 3",
    ),
    "7: some cross": (
        "some cross",
        "k2",
        1,
        linkage.survival_under,
        "crossover.probability * x",
        "x",
    ),
    "7: some mutate": (
        "some mutate",
        "q",
        2,
        linkage.of_mutating_some,
        "mutation.probability == 1",
        "True",
    ),
    "8: lost alleles": (
        "no mutation",
        "best",
        1.1,
        refined._best,
        "1 - 2 * population.mass[:, 0]",
        "1",
    ),
    "8: drawn weights": (
        "short sum",
        "best",
        0.08,
        refined._draw,
        "problem.weights is None",
        "False",
    ),
    "8: wandering mean": (
        "subset sum",
        "best",
        0.6,
        refined._wander,
        "return float(",
        "return 0 * (",
    ),
}


@cache
def simulated(name):
    return gt.simulate(*CASES[name])


def gap(name, curve):
    """Return the largest distance beyond four standard errors, in per cent of the range."""
    truth, predicted = simulated(name)[curve], unbounded(CASES[name][0])[curve]
    return 100 * np.max(abs(predicted - truth.mean) - 4 * truth.se) / np.ptp(truth.mean)


def plant(monkeypatch, owner, old, new):
    """Replace a function or class by a copy with one change to its source."""
    source, module, made = inspect.getsource(owner), inspect.getmodule(owner), {}
    assert source.count(old) == 1
    exec(source.replace(old, new), vars(module), made)
    for user in {module, refined}:
        if hasattr(user, owner.__name__):
            monkeypatch.setattr(user, owner.__name__, made[owner.__name__])


@pytest.mark.parametrize("term", TERMS)
def test_a_term_is_needed(term, monkeypatch):
    name, curve, allowed, *fault = TERMS[term]
    assert gap(name, curve) <= allowed
    plant(monkeypatch, *fault)
    assert gap(name, curve) > allowed


@pytest.mark.parametrize(
    ("curve", "generation", "allowed", "fault"),
    [
        ("best", 220, 1.5, (refined._draw, "sites.total(4, m4 - m2 * m2)", "0")),
        ("k2", 120, 1.15, (refined._carrier_weights, "if setting.boltzmann:", "if False:")),
    ],
    ids=["8: runs differ", "5: a site's own variance"],
)
def test_a_term_is_needed_as_a_subset_sum_converges(curve, generation, allowed, fault, monkeypatch):
    def factor():
        ratios = unbounded(CASES["late sum"][0])[curve] / simulated("late sum")[curve].mean
        return np.exp(abs(np.log(ratios[generation : generation + 10].mean())))

    assert factor() < allowed
    plant(monkeypatch, *fault)
    assert factor() > allowed


def test_small_weights_feel_the_true_curvature_on_any_lattice(ga, monkeypatch):
    """With 100,000 sites, a flip is a tenth of a lattice step."""
    experiment = ga.but(
        problem=gt.SubsetSum(10**5, 0),
        population=10**4,
        generations=150,
        mutation=0,
        selection=gt.Boltzmann(0.4),
        crossover=UNLINKED,
    )
    coarse = unbounded(experiment)["q"]
    plant(monkeypatch, refined.Setting, "else 256", "else 4096")
    assert unbounded(experiment)["q"] == pytest.approx(coarse, rel=1e-3, abs=1e-12)
    monkeypatch.undo()
    plant(monkeypatch, response.carrier_weights, "[1, -2, 1]", "[0, 0, 0]")
    assert unbounded(experiment)["q"] != pytest.approx(coarse, rel=1e-3, abs=1e-12)
