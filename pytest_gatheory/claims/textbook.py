"""GAs beyond the thesis: three published results, and an exact law for each further operator."""

from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.special import comb

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.sim.runs import run_block
from pytest_gatheory.claims.tools import Comparisons, breed, over, step_of
from pytest_gatheory.declarations import Lab, claim

DEFINITION = "the operator's definition (docs/experiments.md)"
ANYONE = gt.NoSelection("roulette")
# Genomes of 16 sites with these numbers of ones, in no order.
ONES = np.array([9, 2, 12, 5, 7, 15, 3, 11, 6, 14, 8, 13])
GENOMES = np.arange(16) < ONES[:, None]
COUNTED = gt.OneMax(16, "ones")


def _one_plus_one(lab: Lab, problem: gt.OneMax | gt.LeadingOnes, rate: float) -> Floats:
    """Return the generations that the (1+1) EA takes to find the optimum."""
    # No correct run comes near this limit, and a broken simulator soon reaches it and fails.
    changes = {"selection": ANYONE, "survival": gt.Plus(1), "generations": 10**4}
    experiment = step_of(1, problem=problem, mutation=rate, **changes)
    runs, seed = lab.repeats(2500), lab.next_seed()
    return gt.first_hit(experiment, problem.length, runs, seed=seed, jobs=1).generations


def _one_max_chain(length: int) -> float:
    """Return the exact expected time, from the Markov chain on the number of zeros."""
    counts, times = np.arange(length + 1), np.zeros(length + 1)

    def flips(sites: int) -> Floats:
        some = counts[: sites + 1]
        return comb(sites, some) * (1 / length) ** some * (1 - 1 / length) ** (sites - some)

    for zeros in counts[1:]:
        fewer = np.convolve(flips(zeros)[::-1], flips(length - zeros))[:zeros]
        times[zeros] = (1 + fewer @ times[:zeros]) / fewer.sum()
    return comb(length, counts) @ times / 2.0**length


@claim("Hwang, Panholzer, Rolin, Tsai and Chen (2018)", "extension")
def one_plus_one_on_one_max(lab: Lab) -> Comparisons:
    """At rate 1/N, the (1+1) EA needs eN ln N - 1.8925 N + (e/2) ln N + 0.5979 generations on
    one-max, to within 3 ln N / N."""
    lengths = np.array([25, 50, 100])
    chain, logs = np.array([_one_max_chain(n) for n in lengths]), np.log(lengths)
    formula = np.e * lengths * logs - 1.8925 * lengths + np.e / 2 * logs + 0.5979
    (observed,) = over(lengths, lambda n: _one_plus_one(lab, gt.OneMax(n, "ones"), 1 / n))
    rivals = {"eN ln N alone": np.e * lengths * logs}
    yield gt.Comparison("generations", observed, chain, rivals=rivals, x_label="length N")
    remainder = Estimate.exact(np.abs(chain - formula) * lengths / logs, lengths)
    yield gt.Comparison(
        "the formula's error, in ln N / N", remainder, 3, gt.AtMost(), x_label="length N"
    )


@claim("Böttcher, Doerr and Neumann (2010)", "extension")
def one_plus_one_on_leading_ones(lab: Lab) -> Comparisons:
    """At rate p, the (1+1) EA needs exactly ((1 - p)^(1 - N) - (1 - p)) / 2p² generations on
    leading ones."""
    length, rates = 30, np.array([0.02, 0.05, 0.1])
    expected = ((1 - rates) ** (1 - length) - (1 - rates)) / (2 * rates**2)
    (observed,) = over(rates, lambda rate: _one_plus_one(lab, gt.LeadingOnes(length), rate))
    rivals = {"one site more": ((1 - rates) ** -length - (1 - rates)) / (2 * rates**2)}
    yield gt.Comparison("generations", observed, expected, rivals=rivals, x_label="mutation rate")


@claim("Rogers and Prügel-Bennett (1999)", "extension")
def neutral_drift(lab: Lab) -> Comparisons:
    """Without selection, a whole generation multiplies the variance by 1 - 1/P, and one random
    replacement by 1 - 2/P²."""
    sizes = np.array([2, 3, 6, 12])
    cases = {
        "a whole generation": (gt.Replace(), 1 - 1 / sizes, 1 - 1 / (sizes + 1)),
        "one replacement": (gt.ReplaceRandom(1), 1 - 2 / sizes**2, 1 - 1 / sizes**2),
    }
    for case, (survival, expected, rival) in cases.items():

        def kept(size: int) -> Floats:
            k2 = breed(lab, GENOMES[:size], 10_000, selection=ANYONE, survival=survival)["k2"]
            return k2[:, 1] / k2[:, 0]

        rivals = {f"less drift in {case}": rival}
        yield gt.Comparison(
            f"share of k2 kept, {case}",
            over(sizes, kept)[0],
            expected,
            rivals=rivals,
            x_label="population P",
        )


@claim(DEFINITION, "self-test")
def cut_crossovers(lab: Lab) -> Comparisons:
    """A mating is crossed with the stated probability, at cuts that fall evenly on the places of
    their convention. So a child changes parent at each place as often as counting them says."""
    length, parents = 6, np.outer([1, -1], np.ones(6))
    places = {
        "interior": range(1, 6),
        "with-start": range(6),
        "with-end": range(1, 7),
        "with-both": range(7),
    }

    def features(sites: Any) -> Floats:
        changes = sites[:, 1:] != sites[:, :-1]
        return np.column_stack([changes, changes.sum(1) == 0, changes.sum(1) == 2])

    for index, (name, allowed) in enumerate(places.items()):
        shared: Any = {"cuts": name, "paired": True, "probability": 1 - 0.1 * index}
        cases = {
            "one cut": (gt.OnePoint(**shared), combinations(allowed, 1)),
            "two cuts": (gt.TwoPoint(**shared), combinations(allowed, 2)),
            "two that may coincide": (
                gt.TwoPoint(replace=True, **shared),
                product(allowed, allowed),
            ),
        }
        for case, (crossover, cuts) in cases.items():
            masks = np.sum(np.arange(length) >= np.array(list(cuts))[:, :, None], 1) % 2
            crossed, copied = features(masks).mean(0), features(parents).mean(0)
            runs = breed(
                lab, parents, 4000, keep=True, selection=gt.NoSelection(), crossover=crossover
            )
            yield gt.Comparison(
                f"share of children, {case}, {name}",
                Estimate.from_runs(features(runs.alleles(1)[:, 0])),
                copied + crossover.probability * (crossed - copied),
                rivals={"every mating is crossed": crossed} if index else {},
                x_label="change at each place; none; two",
            )


@claim(DEFINITION, "self-test")
def crossover_probability(lab: Lab) -> Comparisons:
    """A child that is not crossed copies a parent. With opposite parents, that is its only likely
    way to be all of one allele, unless it draws one parent twice."""
    chances, parents = np.array([0.2, 0.5, 0.8]), np.repeat([[1] * 70, [-1] * 70], [5, 5], 0)
    for kind, mixed in ((gt.Uniform, 0.5), (gt.BitSimulated, 1)):

        def copies(chance: float) -> Floats:
            runs = breed(
                lab, parents, 4000, keep=True, selection=ANYONE, crossover=kind(probability=chance)
            )
            return np.mean(np.abs(runs.phenotypes(1)) == 70, 1)

        yield gt.Comparison(
            f"share of copies, {kind.kind()}",
            over(chances, copies)[0],
            1 - mixed * chances,
            rivals={f"{kind.kind()} crosses a tenth less": 1 - 0.9 * mixed * chances},
            x_label="probability",
        )


@claim(DEFINITION, "self-test")
def mutation_operators(lab: Lab) -> Comparisons:
    """A child is mutated with the stated probability. It then has exactly `flips` distinct flips,
    or a binomial number, at half the rate if alleles are redrawn."""
    length = 70
    cases = {
        gt.Flips(1): (1, 0),
        gt.Flips(20, probability=0.7): (20, 0),
        gt.BitFlip(0.04, probability=0.4): (length * 0.04, length * 0.04 * 0.96),
        gt.BitFlip(0.3, redraw=True): (length * 0.15, length * 0.15 * 0.85),
    }
    for mutation, (mean, variance) in cases.items():
        runs = breed(lab, np.ones((9, length)), 5000, keep=True, mutation=mutation)
        flips, share = runs.alleles(1) < 0, mutation.probability
        counts = flips.sum(2, dtype=float) / mean
        moments = Estimate.from_runs(
            np.column_stack([counts.mean(1), np.mean(counts**2, 1)]), [1, 2]
        )
        expected = share * np.array([1, 1 + variance / mean**2])
        rivals = {f"a tenth fewer children under {mutation!r}": 0.9 * expected}
        yield gt.Comparison(
            f"scaled flips, {mutation!r}", moments, expected, rivals=rivals, x_label="moment"
        )
        by_site = Estimate.from_runs(flips.mean(1))
        yield gt.Comparison(
            f"share flipped, {mutation!r}", by_site, share * mean / length, x_label="site"
        )


@claim(DEFINITION, "self-test")
def proportional_selection(lab: Lab) -> Comparisons:
    """A member breeds in proportion to its fitness, less the lowest where `shift` says so."""
    spins = 2 * ONES - 16
    cases = {
        "no shift": (COUNTED, gt.Proportional(), ONES, ONES),
        "less the worst": (COUNTED, gt.Proportional("worst", sampling="universal"), ONES, ONES - 2),
        "none negative": (COUNTED, gt.Proportional("if-negative"), ONES, ONES),
        "some negative": (
            gt.OneMax(16),
            gt.Proportional("if-negative"),
            spins,
            spins - spins.min(),
        ),
    }
    for case, (problem, selection, fitness, weights) in cases.items():
        k1 = breed(lab, GENOMES, 8000, problem=problem, selection=selection)["k1"][:, 1]
        rivals = {f"all weights higher by 2, {case}": np.average(fitness, weights=weights + 2)}
        expected = np.average(fitness, weights=weights)
        yield gt.Comparison(f"k1, {case}", Estimate.from_runs(k1, [1]), expected, rivals=rivals)


@claim(DEFINITION, "self-test")
def dealt_tournaments(lab: Lab) -> Comparisons:
    """Dealt entrants are distinct, and each member enters once for each permutation. So a brood
    of P has exactly `size` copies of the best."""
    ranked, worse = np.sort(ONES), np.arange(12)
    for size in (2, 3):
        selection = gt.Tournament(size, sampling="dealt")
        children = breed(
            lab, GENOMES, 4000, keep=True, problem=COUNTED, selection=selection
        ).fitness(1)
        copies = np.sum(children[:, :, None] == ranked, 1)
        drawn = 12 * gt.Tournament(size).rank_probabilities(12)
        yield gt.Comparison(
            f"copies, size {size}",
            Estimate.from_runs(copies),
            12 * comb(worse, size - 1) / comb(12, size),
            rivals={f"{size} entrants drawn with replacement": drawn},
            x_label="members that are worse",
        )
        extremes = Estimate.exact([copies[:, -1].min(), copies[:, -1].max()])
        yield gt.Comparison(
            f"copies of the best, size {size}", extremes, size, x_label="fewest; most"
        )


@claim(DEFINITION, "self-test")
def who_survives(lab: Lab) -> Comparisons:
    """If every child is the complement of a member, the definitions say who survives: the elite
    and the children; the best of all; the best children; or children in random places."""
    flipped, ranked = 16 - ONES, np.sort(ONES)
    changes: Any = {"problem": COUNTED, "mutation": 1, "selection": gt.NoSelection(), "keep": True}
    best_of = {
        gt.Plus(12): [ONES, flipped],
        gt.Plus(24): [ONES, flipped, flipped],
        gt.Comma(36): [flipped] * 3,
    }
    for survival, candidates in best_of.items():
        fitness = np.sort(breed(lab, GENOMES, 20, survival=survival, **changes).fitness(1))
        rivals = {f"the children replace everyone, not {survival!r}": np.sort(flipped)}
        observed, expected = Estimate.exact(fitness.mean(0)), np.sort(candidates, None)[-12:]
        yield gt.Comparison(
            f"fitness, {survival!r}", observed, expected, rivals=rivals, x_label="rank"
        )
    counts = np.array([1, 2, 5, 11])
    elite = np.array([ranked[-count:].mean() for count in counts])
    kept = {gt.Elite: (counts, elite), gt.ReplaceRandom: (12 - counts, ONES.mean())}
    for kind, (members, their_mean) in kept.items():
        (k1,) = over(
            counts, lambda n: breed(lab, GENOMES, 3000, survival=kind(n), **changes)["k1"][:, 1]
        )
        expected, fewer = (
            flipped.mean() + n * (their_mean - flipped.mean()) / 12 for n in (members, members - 1)
        )
        rivals = {f"{kind.kind()} keeps one member fewer": fewer}
        yield gt.Comparison(
            f"k1, {kind.kind()}", k1, expected, rivals=rivals, x_label="count or offspring"
        )


@claim(DEFINITION, "self-test")
def ties_by_birth(lab: Lab) -> Comparisons:
    """Where all are equally fit, plus survival keeps the newest, the oldest, or any at random. The
    mean allele then decays under mutation as a queue, not at all, or as a mixture."""
    size, length, generations, decay = 4, 40, 7, 0.6
    flat = gt.Paramagnet(length, (0,) * length)
    for offspring in (1, 3):
        queue = [1.0] * size
        for _ in range(generations):
            queue += [decay * float(np.mean(queue[-size:]))] * offspring
        steps = np.arange(generations + 1)
        laws: dict[Any, Any] = {
            "newer": [np.mean(queue[step * offspring :][:size]) for step in steps],
            "older": np.ones(generations + 1),
            "random": ((size + offspring * decay) / (size + offspring)) ** steps,
        }
        for ties, expected in laws.items():
            survival, rate = gt.Plus(offspring, ties), (1 - decay) / 2
            changes = {"selection": ANYONE, "survival": survival, "generations": generations}
            experiment, numbers = (
                step_of(size, problem=flat, mutation=rate, **changes),
                range(lab.repeats(1000)),
            )
            runs = run_block(
                experiment,
                lab.next_seed(),
                numbers,
                keep=steps.tolist(),
                start=np.ones((size, length)),
            )
            means = np.column_stack([runs.alleles(step).mean((1, 2)) for step in steps.tolist()])
            rivals = {
                f"{other}, not {ties}, of {offspring}": laws[other]
                for other in laws
                if other != ties
            }
            yield gt.Comparison(
                f"mean allele, {survival!r}", Estimate.from_runs(means), expected, rivals=rivals
            )


@claim(DEFINITION, "self-test")
def distinct_children(lab: Lab) -> Comparisons:
    """A child that equals a member or an earlier child is bred again. So if half of all genomes
    are members, a brood of a quarter is all different, and all from the other half."""
    lengths = np.array([3, 6, 9])

    def repeats(length: int) -> Floats:
        half = np.arange(2 ** (length - 1))[:, None] >> np.arange(length) & 1
        survival, flat = (
            gt.Plus(len(half) // 2, distinct=True),
            gt.Paramagnet(length, (0,) * length),
        )
        alleles = breed(
            lab, half, 10, keep=True, problem=flat, mutation=0.5, survival=survival
        ).alleles(1)
        codes = np.sort((alleles > 0) @ 2 ** np.arange(length))
        return np.array([np.mean(np.diff(codes) == 0), np.mean(codes >= len(half))])

    duplicates, new = np.array([repeats(length) for length in lengths]).T
    yield gt.Comparison(
        "share of duplicates", Estimate.exact(duplicates, lengths), 0, x_label="length N"
    )
    rivals = {"any child is accepted": 0.25}
    yield gt.Comparison(
        "share from the other half",
        Estimate.exact(new, lengths),
        0.5,
        rivals=rivals,
        x_label="length N",
    )
