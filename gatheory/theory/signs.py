"""Signs that a generation of the refined model is wrong, and what each means to a user.

The model is exact for many sites, many families and no linkage. Each sign is a number from 0 to
1 that measures one way of being far from that.
"""

import numpy as np

from gatheory.model.experiment import Noise
from gatheory.model.operators import OnePoint, Proportional, TwoPoint
from gatheory.model.problems import Perceptron, SubsetSum
from gatheory.theory.refined import Generation, Setting
from gatheory.theory.sites import offset_of

_FEW_FAMILIES = (
    "a few families take over in each generation. A larger population, weaker selection or less "
    "noise would spread the offspring"
)
_LINKED = (
    "alleles at different sites rise and fall together, faster than crossover parts them. That "
    "comes of strong selection, light crossover, few or uneven sites, or rare but heavy mutation"
)
_FEW_SITES = (
    "a few sites carry most of the variance, so runs differ widely. More sites, more even weights "
    "or more mutation would even them out"
)
_WAITING = (
    "the population converges, and then turns on the last few sites that vary. More mutation, a "
    "larger population or weaker selection would keep it varied"
)
_TIERS = (
    "the weights that still vary differ so much in size that the large ones hide the small. More "
    "even weights would help"
)
MEANINGS = {
    "always": "the curve moves too little in these generations",
    "families": _FEW_FAMILIES,
    "luck": _FEW_FAMILIES,
    "hitch-hiking": _LINKED,
    "inherited": _LINKED,
    "linkage": _LINKED,
    "dependence": _LINKED,
    "neighbours": "cut crossover leaves neighbouring sites tied together for many generations",
    "grain": _FEW_SITES,
    "scatter": _FEW_SITES,
    "waiting": _WAITING,
    "scaling": _WAITING,
    "tail": "selection is so strong that a single flip decides who breeds, so lower its strength",
    "outliers": _FEW_SITES,
    "shape": _FEW_SITES,
    "tiers": _TIERS,
    "tiered linkage": _TIERS,
    "tiered grain": _TIERS,
    "patterns": "the batch is so small, or so few weights are wrong, that single patterns count",
    "target": "selection towards the target is too sharp; weak Boltzmann selection is not",
    "cusp": "the perceptron is so short that some members are perfect while many weights are wrong",
    "shift": "the weights depend on the worst member, which varies widely between runs",
    "floor": "the outcome turns on differences between weights that the model cannot resolve",
}


def signs_of(setting: Setting, generation: Generation) -> dict[str, float]:
    """Return the signs of error in a generation."""
    experiment, selection = setting.experiment, setting.experiment.selection
    _, pool, population, now, outcome, inherited = generation
    _, variance, _, fourth = population.trait
    mass, links = population.phenotypes.mass, np.abs(pool.linkage.cumulants)
    grain = min(_flip_squared(setting, generation) / variance, 1)
    waiting = grain * min(population.scatter, 1)  # Most runs have nothing left to select.
    tail = mass @ outcome.weights[0] ** 3 / (mass @ outcome.weights[0] ** 2) ** 2
    dependence = min(links[1] / variance + links[2] / variance**1.5, 1)
    tiers = _unevenness(setting, generation) ** 8  # Only the most uneven weights do harm.
    hitching = inherited / (inherited + outcome.duplication)
    shifted = isinstance(selection, Proportional) and (
        selection.shift == "worst" or not offset_of(experiment.problem)
    )
    # A scheduled batch is rounded anew in each run, and a noisy one is taken to be Gaussian.
    rough_batch = bool(experiment.match_population) or experiment.noise != Noise()
    signs = {
        "always": 1,
        # Few families: the model has the terms of order 1/P, and not those beyond.
        "families": outcome.duplication,
        "luck": outcome.duplication - 1 / setting.size,
        # Linkage: the model follows it to first order, through K2 and K3.
        "hitch-hiking": hitching**2,
        "inherited": inherited,
        "linkage": links[3] / variance**2,
        "dependence": dependence,
        "neighbours": hitching * isinstance(experiment.crossover, OnePoint | TwoPoint),
        # Few sites: the model follows one typical run.
        "grain": grain,
        "scatter": population.scatter,
        "waiting": waiting,
        "scaling": waiting * setting.boltzmann,  # The one site that varies then sets beta.
        "tail": grain * np.clip(np.log(tail / 1.5) / 3, 0, 1),  # Weights by rank stay below 1.5.
        "outliers": (setting.boltzmann or shifted) * abs(fourth) / variance**2 / setting.size,
        "shape": abs(outcome.parent[3] - fourth) / variance**2,
        # Uneven weights: the model treats large and small ones with the same approximations.
        "tiers": tiers,
        "tiered linkage": tiers * dependence,
        "tiered grain": tiers * grain,
        # Short cuts that are taken for one problem or operator.
        "patterns": now.batch and grain + rough_batch / now.batch,
        "shift": shifted,
        "cusp": _near_the_teacher(setting, generation),
        # Hitch-hiking follows only a mean that moves, but closeness to a target is inherited too.
        "target": isinstance(experiment.problem, SubsetSum)
        * (1 - 1 / (setting.size * outcome.duplication)),
    }
    return {name: min(max(float(sign), 0), 1) for name, sign in signs.items()}


def sizes_of(setting: Setting, generation: Generation) -> dict[str, float]:
    """Return the size in a generation of each thing that a sign can cast doubt on.

    The two floors are errors in their own right, in the units of their curves.
    """
    row, _, population, now, outcome, inherited = generation
    (_, variance, third, fourth), length = population.trait, setting.sites.length
    best, best_floor = np.sqrt(variance), 0.0
    if isinstance(setting.experiment.problem, SubsetSum):  # Its fitness is a squared distance.
        best *= 2 * np.sqrt(abs(row["best"]) / length)
        best_floor = _flip_squared(setting, generation) / 4 / length  # Sums may miss the target.
    return {
        "response": abs(outcome.change[0]),
        "drift": (1 - row["q"]) * (outcome.duplication + inherited),
        "k1": abs(outcome.change[0]),
        "k2": row["k2"],
        "k3": variance**1.5 + abs(third),
        "k4": variance**2 + abs(fourth),
        "q": abs(row["q"] * (1 - row["q"])),
        "best": best,
        "batch": now.batch,
        "q floor": _unresolved(setting, generation),
        "best floor": best_floor,
    }


def _flip_squared(setting: Setting, generation: Generation) -> float:
    """Return the mean square change that one flip makes, counting sites by their variance."""
    population = generation.population
    return 4 * max(setting.sites.total(4, 1 - population.moments[1]), 0) / population.unlinked[1]


def _near_the_teacher(setting: Setting, generation: Generation) -> float:
    """Return the share of members with at most one wrong weight, times 1 - k1.

    The error rate is steep there, and the far tail of the phenotypes is only roughly right.
    """
    problem, (values, mass, _) = setting.experiment.problem, generation.population.phenotypes
    if not isinstance(problem, Perceptron):
        return 0.0
    return float(mass[values > 1 - 3 / problem.length].sum() * (1 - generation.row["k1"]))


def _unevenness(setting: Setting, generation: Generation) -> float:
    """Return the share of the varying sites that add next to nothing to the variance."""
    varying = np.maximum(1 - generation.population.moments[1], 1e-12)
    sites, squares, fourths = (setting.sites.total(power, varying) for power in (0, 2, 4))
    return 1 - squares / sites * (squares / fourths)


def _unresolved(setting: Setting, generation: Generation) -> float:
    """Return what q may gain from weights that decide ranks, but fall within one lattice step."""
    if not setting.by_rank:
        return 0.0
    population, sites = generation.population, setting.sites
    (m1, m2, _, _), spacing = population.moments, population.phenotypes.spacing
    small = 2 * sites.weights < spacing
    noise = generation.evaluation.fitness.variance(population.trait[:1])[0]
    spread = max(sites.total(2, small * (1 - m2)) + noise, 1e-30 * spacing**2)
    # Among members that otherwise tie, the square of their response is this much too small.
    shortfall = spacing**2 / (np.pi * spread)
    return max(sites.total(0, small * np.minimum(shortfall * m1 * m1, 1 - m2)), 0) / sites.length
