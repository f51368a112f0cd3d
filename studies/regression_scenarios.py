"""Curves that stay the same and curves that change, for `regression.py`.

A law is a function of a generator and a number of runs, and returns runs by points.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Scenario(NamedTuple):
    """Without `fresh`, the fresh runs follow the `stored` law."""

    stored_runs: int
    stored: Callable
    fresh_runs: int
    fresh: Callable | None = None


def noise(rng, runs, points=40):
    return rng.normal(size=(runs, points))


def wide_noise(rng, runs):
    return noise(rng, runs, 2000)


def cauchy(rng, runs):
    return rng.standard_cauchy((runs, 30))


def pareto(rng, runs):
    return rng.pareto(0.7, (runs, 30))


def descent(rng, runs, speed=1.0):
    """A search whose error loses about 30 orders of magnitude, at a pace of its own in each run."""
    return np.exp(-speed * rng.gamma(2, 0.6, (runs, 60)).cumsum(1))


def scales(rng, runs):
    return (3 + noise(rng, runs, 41)) * np.logspace(20, -20, 41)


def flags(chance, points=1):
    return lambda rng, runs: rng.random((runs, points)) < chance


def hits(rng, runs, chance=0.1):
    """A count of solved sites, which ends with all of them."""
    return (rng.geometric(chance, (runs, 12, 1)) <= np.arange(80)).sum(1)


def regret(rng, runs):
    return (12 - hits(rng, runs)) / 10


def regret_summed_otherwise(rng, runs):
    return 12 * 0.1 - hits(rng, runs) / 10


def hitting_time(rng, runs, chance=0.02):
    times = rng.geometric(chance, runs)
    return np.where(times > 100, np.inf, times)


def astray(law, share):
    def draw(rng, runs):
        curves = law(rng, runs)
        curves[rng.random(runs) < share, 20:] = 1e9
        return curves

    return draw


def changed(law, change, where=slice(None)):
    def draw(rng, runs):
        curves = law(rng, runs).astype(float)
        curves[:, where] = change(curves[:, where])
        return curves

    return draw


def shifted_with_outliers(rng, runs):
    curves = noise(rng, runs) + 1
    curves[:2] = [[1e9], [-1e9]]
    return curves


def fixed_schedule(rng, runs):
    return np.tile(0.9 ** np.arange(50), (runs, 1))


def fixed_schedule_by_products(rng, runs):
    return np.tile(np.full(50, 0.9).cumprod() / 0.9, (runs, 1))


tiny = changed(noise, lambda x: 1e-40 * np.exp(x))
offset = changed(noise, lambda x: 1e9 + x)

SCENARIOS = {
    "same: Cauchy": Scenario(20, cauchy, 20),
    "same: Pareto with no mean": Scenario(30, pareto, 300),
    "same: descent": Scenario(20, descent, 20),
    "same: 40 orders of magnitude along the curve": Scenario(100, scales, 100),
    "same: one run in 50 diverges": Scenario(50, astray(noise, 0.02), 50),
    "same: rare flags": Scenario(20, flags(0.03, 200), 200),
    "same: counts that end in a tie": Scenario(400, hits, 100),
    "same: ties and zeros, rounded differently": Scenario(
        200, regret, 200, regret_summed_otherwise
    ),
    "same: no noise, rounded differently": Scenario(
        50, fixed_schedule, 50, fixed_schedule_by_products
    ),
    "same: hitting times, some infinite": Scenario(100, hitting_time, 100),
    "same: 2,000 points": Scenario(20, wide_noise, 20),
    "same: values near 1e-40": Scenario(50, tiny, 50),
    "one point of 40 moved by 0.8 sd": Scenario(
        400, noise, 100, changed(noise, lambda x: x + 0.8, 7)
    ),
    "one point of 2,000 moved by 5 sd": Scenario(
        20, wide_noise, 20, changed(wide_noise, lambda x: x + 5, 7)
    ),
    "moved by 1 sd, with two outliers": Scenario(400, noise, 100, shifted_with_outliers),
    "moved by 1 sd, near 1e9": Scenario(100, offset, 100, changed(offset, lambda x: x + 1)),
    "Cauchy moved by 2": Scenario(100, cauchy, 100, changed(cauchy, lambda x: x + 2)),
    "Pareto 1,000 times larger": Scenario(30, pareto, 30, changed(pareto, lambda x: 1e3 * x)),
    "Pareto 1,000 times smaller": Scenario(30, pareto, 30, changed(pareto, lambda x: x / 1e3)),
    "descent a quarter slower": Scenario(
        20, descent, 20, lambda rng, runs: descent(rng, runs, 0.75)
    ),
    "descent stalls at 1e-20": Scenario(20, descent, 20, changed(descent, lambda x: x.clip(1e-20))),
    "the smallest of 41 scales doubles": Scenario(
        100, scales, 100, changed(scales, lambda x: 2 * x, -1)
    ),
    "values near 1e-40 triple": Scenario(50, tiny, 50, changed(tiny, lambda x: 3 * x)),
    "one run in 20 diverges": Scenario(1600, noise, 400, astray(noise, 0.05)),
    "half the spread": Scenario(200, noise, 200, changed(noise, lambda x: x / 2)),
    "two values, same mean and spread": Scenario(100, noise, 100, changed(noise, np.sign)),
    "skewed, same mean and spread": Scenario(
        400, noise, 400, lambda rng, runs: rng.exponential(size=(runs, 40)) - 1
    ),
    "every run the same": Scenario(50, noise, 50, lambda rng, runs: noise(rng, 1).repeat(runs, 0)),
    "success from 30% to 40%": Scenario(2000, flags(0.3), 2000, flags(0.4)),
    "success from all to 20%": Scenario(20, flags(1), 20, flags(0.2)),
    "slight: counts rise a fifth slower": Scenario(
        100, hits, 100, lambda rng, runs: hits(rng, runs, 0.08)
    ),
    "slight: hitting times double": Scenario(
        200, hitting_time, 200, lambda rng, runs: hitting_time(rng, runs, 0.01)
    ),
    "no noise, off by a millionth": Scenario(
        20, fixed_schedule, 20, changed(fixed_schedule, lambda x: 1.000001 * x, 40)
    ),
}
