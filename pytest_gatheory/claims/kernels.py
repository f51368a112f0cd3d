"""Self-tests on both sides of every size at which the simulator changes its method."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.model.patterns import error_probabilities
from gatheory.sim.runs import run_block
from gatheory.theory import cumulants
from pytest_gatheory.claims.tools import SIMULATOR, Comparisons, breed, over, step_of, weigh
from pytest_gatheory.declarations import Lab, claim

# One to four words, then long rows of one, two, four and five vectors.
LENGTHS = np.array([64, 65, 192, 193, 256, 257, 512, 513, 2048, 2049])


def _agrees(
    name: str, axis: Any, error: Callable[[Any], float], x_label: str, tolerance: float = 1e-9
) -> gt.Comparison:
    """Compare the largest relative error of some calculation with none."""
    observed = Estimate.exact([error(x) for x in np.asarray(axis).tolist()], axis)
    rivals = {f"{name} is off by 0.1%": 1e-3}
    return gt.Comparison(
        f"error in {name}", observed, 0, gt.Exact(tolerance), rivals=rivals, x_label=x_label
    )


def _error(observed: Any, expected: Any) -> float:
    return float(np.max(np.abs(observed - expected) / (1 + np.abs(expected))))


@claim(SIMULATOR, "self-test")
def statistics_at_every_size(lab: Lab) -> Comparisons:
    """The recorded statistics are those of the population, at any length and size."""

    def error(length: int, size: int) -> float:
        experiment = step_of(
            size, problem=gt.OneMax(length), crossover=gt.Uniform(paired=True), mutation=0.01
        )
        runs = run_block(experiment, lab.next_seed(), range(1), keep=[1])
        alleles = runs.alleles(1)[0].astype(float)
        pairs = [np.mean(alleles.sum(0) ** 2 - size) / (size * (size - 1))] if size > 1 else []
        moments = cumulants.of_distribution(alleles.sum(1), np.array(1 / size))
        return _error(runs.rows[0, 1], np.array([*moments, *pairs, alleles.sum(1).max()]))

    yield _agrees(
        "the statistics of 21 genomes", LENGTHS, lambda length: error(length, 21), "length N", 1e-7
    )
    for length in (100, 600):
        sizes = [1, 2, 7, 8, 9, 15, 16, 17, 128, 129, 256, 1025, 9000]
        yield _agrees(
            f"the statistics of {length} sites",
            sizes,
            lambda size: error(length, size),
            "population P",
            1e-7,
        )


@claim(SIMULATOR, "self-test")
def scores_at_every_length(lab: Lab) -> Comparisons:
    """Each problem's fitness is that of its definition, across words and in any size of table."""

    def error(problem: Any, definition: Callable[[Any], Any]) -> float:
        ones = lab.rng.random((40, problem.length)) < 1 - np.geomspace(0.5, 1e-4, 40)[:, None]
        runs = run_block(
            step_of(40, problem=problem, generations=0), 0, range(1), keep=[0], start=ones
        )
        return _error(runs.fitness(0)[0], definition(ones))

    def weighted(length: int) -> float:
        weights = lab.rng.normal(size=length)
        return error(gt.Paramagnet(length, tuple(weights)), lambda ones: (2 * ones - 1) @ weights)

    def traps(block: int) -> float:
        def definition(ones: Any) -> Any:
            counts = ones.reshape(40, -1, block).sum(2)
            return np.where(counts == block, block, block - 1 - counts).sum(1)

        return error(gt.Trap(70 * block, block), definition)

    def leading(length: int) -> float:
        return error(gt.LeadingOnes(length), lambda ones: ones.cumprod(1).sum(1))

    yield _agrees("a weighted sum", [7, 65, 2**14, 2**14 + 1], weighted, "length N")
    yield _agrees("a trap", [1, 3, 4, 64, 65, 130], traps, "block")
    yield _agrees("leading ones", LENGTHS, leading, "length N")


@claim(SIMULATOR, "self-test")
def ranks_at_every_size(lab: Lab) -> Comparisons:
    """Ranks follow fitness, whether it is sorted by counting, by insertion or by merging."""
    draws: Mapping[str, Callable[[int], Any]] = {
        "whole numbers": lambda size: 1.0 * lab.rng.permutation(size),
        "spread values": lambda size: lab.rng.normal(size=size),
        "clumped values": lambda size: np.append(lab.rng.random(size - 1), 1e9),
    }
    for name, draw in draws.items():

        def error(size: int) -> float:
            fitness = draw(size)
            chances = weigh(lab, fitness[None], selection=gt.Ranking()).probabilities[0]
            return _error(chances * size * (size + 1) / 2, fitness.argsort().argsort() + 1)

        yield _agrees(
            f"the ranks of {name}", [2, 9, 65, 257, 1000, 5000], error, "population P", 1e-6
        )


@claim(SIMULATOR, "self-test")
def picks_at_every_size(lab: Lab) -> Comparisons:
    """Parents are picked with their chances, whatever the size of the population, of one member's
    share of the wheel, or of a tournament."""
    sizes = np.array([32, 33, 256, 257, 2**16, 2**16 + 5000])
    for selection in (gt.Proportional(), gt.Proportional(sampling="universal")):
        sampling = selection.sampling

        def share_of_last(size: int) -> Floats:
            weights, heavy = np.ones((lab.repeats(max(40, 20_000 // size)), size)), -(-size // 100)
            weights[:, -heavy:] = (size - heavy) / heavy
            parents = weigh(lab, weights, selection=selection).parents
            return np.mean(parents[:, : size // 2] >= size - heavy, 1)

        for size in sizes.tolist():
            observed = Estimate.from_runs(share_of_last(size), [size])
            rivals = {f"{sampling} loses a third of them at {size}": 0.33}
            name = f"picks of the last 1%, who hold half the weight, {sampling}"
            yield gt.Comparison(name, observed, 0.5, rivals=rivals, x_label="population P")
    entrants, ranks = np.array([1, 2, 6, 7]), np.tile(np.arange(20.0), (lab.repeats(1000), 1))
    (observed,) = over(
        entrants, lambda n: weigh(lab, ranks, selection=gt.Tournament(n)).parents.mean(1)
    )
    expected, fewer = (
        [np.sum(1 - (np.arange(1, 20) / 20) ** n) for n in each]
        for each in (entrants, entrants - 1)
    )
    yield gt.Comparison(
        "members worse than a winner",
        observed,
        expected,
        rivals={"an entrant fewer": fewer},
        x_label="entrants",
    )


def _likeness(signs: Any) -> Floats:
    """From runs by genomes by sites in ±1: the mean, and the mean product over pairs of sites and
    over pairs of genomes. Each is a column."""
    _, size, length = signs.shape
    within = (np.mean(signs.sum(2, dtype=float) ** 2, 1) - length) / (length * (length - 1))
    between = (np.mean(signs.sum(1, dtype=float) ** 2, 1) - size) / (size * (size - 1))
    return np.column_stack([signs.mean((1, 2)), within, between])


@claim(SIMULATOR, "self-test")
def flips_at_every_size(lab: Lab) -> Comparisons:
    """Alleles flip independently at their rate, in a small or a large brood, and whether flips are
    placed one by one or tossed for."""
    cases = [
        (7, 70, 0.03),
        (8, 70, 0.03),
        (300, 600, 0.059),
        (3, 70, 0.06),
        (300, 600, 0.06),
        (2, 70_000, 0.01),
    ]
    for size, length, rate in cases:
        floor = max(40, 600_000 // (size * length))
        alleles = breed(lab, np.ones((size, length)), floor, keep=True, mutation=rate).alleles(1)
        expected, higher = ((1 - 2 * r) ** np.array([1, 2, 2]) for r in (rate, 1.15 * rate))
        case = f"P {size}, N {length}, rate {rate}"
        yield gt.Comparison(
            f"likeness, {case}",
            Estimate.from_runs(_likeness(alleles)),
            expected,
            rivals={f"15% more flips at {case}": higher},
            x_label="mean; sites; genomes",
        )


@claim(SIMULATOR, "self-test")
def masks_at_every_size(lab: Lab) -> Comparisons:
    """Every mating and every site has a crossover mask of its own, for short or long genomes, few
    or many matings, and a bias down to its last binary digits."""
    cases = [
        (6, 70, 0.5),
        (6, 600, 0.5),
        (40, 70, 0.5),
        (40, 1100, 0.5),
        (400, 600, 0.7),
        (400, 600, 1 - 2**-11),
        (400, 1100, 1 - 2**-13),
    ]
    for size, length, bias in cases:
        parents, crossover = (
            np.outer(np.resize([1, -1], size), np.ones(length)),
            gt.Uniform(bias, paired=True),
        )
        floor = max(40, 600_000 // (size * length))
        children = breed(
            lab, parents, floor, keep=True, crossover=crossover, selection=gt.NoSelection()
        ).alleles(1)
        # Children of opposite parents show their mask, or its complement. The rest show nothing.
        shown = np.where(children[:, ::2] == children[:, 1::2], 0, children[:, ::2])
        relative = shown[:, :, 1:] * shown[:, :, :-1]
        crossed, agree = size / (2 * (size - 1)), (2 * bias - 1) ** 2
        both = crossed * (size - 2) / (2 * (size - 3))
        pairs = relative[:, 1:] * relative[:, :-1]
        matings = pairs.mean((1, 2)) - agree**2 * np.abs(pairs).mean((1, 2))
        sites = shown.sum(2, dtype=float) ** 2 / length**2
        sites -= (agree + (1 - agree) / length) * np.abs(shown[:, :, 0])
        whole = (np.abs(shown.sum(2)) == length) - bias**length * np.abs(shown[:, :, 0])
        case = f"P {size}, N {length}, bias {bias:.4g}"
        yield gt.Comparison(
            f"excess likeness, {case}",
            Estimate.from_runs(np.column_stack([matings, sites.mean(1), whole.mean(1)])),
            0,
            rivals={f"all matings share a mask at {case}": [both * (1 - agree**2), 0, 0]},
            x_label="between matings; between sites; to one parent",
        )


@claim(SIMULATOR, "self-test")
def columns_at_every_size(lab: Lab) -> Comparisons:
    """Paired bit-simulated crossover deals a site's only +1 to any child alike, even where sixteen
    random bits are too few to choose among them."""
    sizes = np.array([40, 2**15 - 1, 40_000])

    def place(size: int) -> Floats:
        start, changes = np.arange(size)[:, None] == np.zeros(64), {"selection": gt.NoSelection()}
        experiment = step_of(
            size, problem=gt.OneMax(64), crossover=gt.BitSimulated(paired=True), **changes
        )
        seed, places = lab.next_seed(), []
        for first in range(0, lab.repeats(100), 20):  # A few runs at a time, to spare memory.
            runs = run_block(experiment, seed, range(first, first + 20), keep=[1], start=start)
            places.append((runs.phenotypes(1) + 64) / 2 @ (np.arange(size) + 0.5) / (64 * size))
        return np.concatenate(places)

    rivals = {"it comes a tenth too soon": 0.45}
    yield gt.Comparison(
        "place of the +1", over(sizes, place)[0], 0.5, rivals=rivals, x_label="population P"
    )


@claim(SIMULATOR, "self-test")
def errors_at_every_batch(lab: Lab) -> Comparisons:
    """A perceptron's errors are binomial, whether looked up, tossed for, or found by halving."""
    batches = np.array([1, 64, 65, 1000, 1001, 1024, 1025, 3000, 10**6])

    def moments(batch: int) -> Floats:
        length = 5001 if batch < 100 else 21  # With 64 patterns, too long for a table
        wrong = np.tile([length // 3] * 7 + [3 * length // 4], (lab.repeats(500), 5))
        problem, chance = gt.Perceptron(length, batch=batch), error_probabilities(length)[wrong]
        errors = -weigh(lab, length - 2.0 * wrong, problem=problem).fitness
        scores = (errors - batch * chance) / np.sqrt(batch * chance * (1 - chance))
        return np.array(
            [scores.mean(1), np.mean(scores**2, 1), np.mean(scores[:, 1:] * scores[:, :-1], 1)]
        )

    laws = {"mean": 0, "variance": 1, "correlation of neighbours": 0}
    for (name, expected), observed in zip(laws.items(), over(batches, moments), strict=True):
        rivals = {f"the {name} is higher by 0.15": expected + 0.15}
        yield gt.Comparison(
            f"standardised errors, {name}",
            observed,
            expected,
            rivals=rivals,
            x_label="batch",
            log="x",
        )


@claim(SIMULATOR, "self-test")
def starts_at_every_size(lab: Lab) -> Comparisons:
    """No two words of a random start are alike, however many times random words are made for it."""

    def repeated(length: int) -> float:
        runs = run_block(
            step_of(700, problem=gt.OneMax(length)), lab.next_seed(), range(2), keep=[0]
        )
        words = np.packbits(runs.alleles(0)[:, :, : length // 64 * 64] > 0).view(np.uint64)
        return 1 - len(np.unique(words)) / len(words)

    yield _agrees("the count of distinct words", LENGTHS, repeated, "length N")
