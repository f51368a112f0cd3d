"""Arguments, reports, side effects and the pytest decorator."""

import random
import subprocess
import sys
import warnings
from typing import get_args

import numpy as np
import pytest
from scipy.stats import binom

import gatheory as gt
from gatheory import audit
from gatheory.audit.crossovers import Masked
from gatheory.audit.tally import Tally
from gatheory.model.operators import Mutation, Selection

REALS = audit.Reals(0, 1)


def flip(genome, rng, rate=0.1):
    return genome ^ (rng.random(len(genome)) < rate)


@pytest.mark.parametrize(
    ("run", "arguments", "message"),
    [
        (audit.selection, {"law": gt.Uniform()}, r"law must be .*Tournament.*; got Uniform"),
        (audit.crossover, {"law": gt.BitSimulated()}, r"OnePoint.*; got BitSimulated"),
        (audit.selection, {"alpha": 1}, "alpha must be a number between 0 and 1"),
        (audit.selection, {"seed": -1}, "seed must be .*; got -1"),
        (audit.selection, {"calls": 0}, "calls must be .*; got 0"),
        (audit.crossover, {"probability": 2}, "probability must be .*; got 2"),
        (audit.crossover, {"lengths": [2]}, "lengths must be .* from 3"),
        (audit.crossover, {"genomes": "str"}, "'list'; got 'str'"),
        (audit.mutation, {"rate": float("nan")}, "rate must be .*; got nan"),
        (audit.mutation, {"rate": lambda length: length}, "rate must be .*; got 4"),
        (audit.mutation, {"rate": 0.1, "flips": 1}, "not both"),
        (audit.mutation, {"flips": 5}, r"shortest of lengths \(4\); got 5"),
        (audit.mutation, {"law": gt.Flips(1), "rate": 0.1}, "not both"),
        (audit.mutation, {"law": gt.BitFlip(0.1), "redraw": True}, "both to BitFlip"),
        (audit.mutation, {"law": gt.Uniform()}, "BitFlip.*; got Uniform"),
        (audit.mutation, {"law": gt.Flips(1, probability=0.5), "probability": 0.9}, "once"),
        (audit.crossover, {"law": gt.Uniform(probability=0.5), "probability": 0.9}, "once"),
        (audit.selection, {"minimise": "yes"}, "minimise must be true or false"),
        (audit.selection, {"law": gt.Proportional(), "minimise": True}, "needs shift='worst'"),
        (audit.selection, {"law": gt.Tournament(999, replace=False)}, "at most 200"),
        (audit.crossover, {"law": audit.SBX(5)}, r"needs genomes=audit.Reals.*; got binary"),
        (audit.mutation, {"law": audit.Swap(), "genomes": REALS}, "needs .*Permutations"),
        (audit.mutation, {"rate": 0.1, "genomes": REALS}, "needs binary genomes; got Reals"),
        (audit.mutation, {"law": audit.PMX()}, "Swap.*; got PMX"),
        (audit.crossover, {"law": gt.Uniform(), "genomes": audit.Permutations()}, "needs binary"),
        (audit.crossover, {"law": gt.OnePoint(), "genomes": REALS, "lengths": [2]}, "3 sites"),
        (audit.crossover, {"genomes": REALS, "probability": 0.5}, "probability needs a law"),
        (audit.mutation, {"genomes": audit.Reals([0, 0], 1), "lengths": [3]}, "for 2 sites"),
        (audit.mutation, {"genomes": audit.Reals}, r"must be audit.Reals\(low, high\)"),
        (audit.mutation, {"redraw": True}, "redraw needs a rate"),
    ],
)
def test_bad_arguments_are_named(run, arguments, message):
    with pytest.raises(gt.GatheoryError, match=message):
        run(flip, **arguments)


def test_bad_operators_laws_and_checks_are_named():
    with pytest.raises(gt.GatheoryError, match="must be a function; got 3"):
        audit.mutation(3, rate=0.1)
    with pytest.raises(gt.GatheoryError, match="'with-both'; got 'middle'"):
        gt.OnePoint("middle")
    with pytest.raises(gt.GatheoryError, match="one or more"):
        audit.parametrize_with_checks([])


@pytest.mark.parametrize(
    ("record", "arguments", "message"),
    [
        (audit.Reals, (1, 0), "low must be well below high.*got 1.0 and 0.0"),
        (audit.Reals, ([0, 1], [1, 1]), "at every site"),
        (audit.Reals, ([0, 0], [1, 1, 1]), "equally long"),
        (audit.Reals, (0, np.inf), "high must be a number"),
        (audit.Polynomial, (20, "1/n"), "'1/N', or a function of the length; got '1/n'"),
        (audit.Gaussian, (0.1, None), "rate must be .*; got None"),
        (audit.Blend, (0.5, None, "reflect"), "or 'ignore'; got 'reflect'"),
    ],
)
def test_bad_genomes_and_named_laws_are_named(record, arguments, message):
    with pytest.raises(gt.GatheoryError, match=message):
        record(*arguments)


def test_no_field_of_a_law_is_unknown_to_the_audits():
    """Each of these has a test that it changes a verdict. A new field needs one, or a refusal."""
    laws = get_args(Selection | Masked | Mutation)
    fields = {name for law in laws for name in law.__struct_fields__}
    assert fields == {
        *("sampling", "strength", "shift", "size", "replace", "offset", "keep"),
        *("paired", "probability", "bias", "cuts", "rate", "redraw", "flips"),
    }


def test_a_report_shows_how_to_repeat_it():
    first, again, other = (audit.mutation(flip, 0.2, seed=s, calls=100) for s in (7, 7, 8))
    assert str(first).startswith("fail: mutation flip against rate=0.2 (seed 7, 100 calls")
    assert first.findings[0] in str(first)
    assert first == again
    assert first.findings != other.findings


def test_a_surviving_rival_is_inconclusive_until_there_are_more_data():
    def rare(genome, rng):
        return flip(genome, rng, 0.05)

    few = audit.mutation(rare, 0.05, lengths=[20], calls=200)
    assert few.status == "inconclusive"
    assert "the rate is off by a tenth" in few.findings[0]
    assert audit.mutation(rare, 0.05, lengths=[20]).passed


@pytest.mark.parametrize("rate", [0, 1])
def test_a_deterministic_law_can_pass(rate):
    assert audit.mutation(lambda genome, rng: flip(genome, rng, rate), rate, calls=100).passed


@pytest.mark.parametrize("raises", [False, True])
def test_global_generators_are_put_back(raises):
    def draw():
        return random.random(), np.random.random()  # noqa: NPY002

    def seed():
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002

    def mutate(genome, rng):
        draw()
        return 1 / 0 if raises else genome

    seed()
    expected = draw()
    seed()
    audit.mutation(mutate, 0, calls=5)
    assert draw() == expected


def test_warnings_are_noted_and_do_not_decide_the_verdict():
    def noisy(genome, rng):
        warnings.warn("old", DeprecationWarning, stacklevel=1)
        return flip(genome, rng)

    report = audit.mutation(noisy, 0.1, lengths=[200])
    assert report.passed
    assert report.notes == ["it warned: old"]


def test_a_report_says_what_it_did_not_try():
    def roulette(fitness, count, rng):
        return rng.choice(len(fitness), count, p=fitness / fitness.sum())

    def arrays_only(genome, rng):
        return flip(genome.view(), rng)

    assert "not tried: negative or all-zero" in str(audit.selection(roulette, calls=100))
    assert audit.mutation(arrays_only, 0.1, lengths=[30, 20], calls=100).untried == [
        "random lists of length 30, where it raised AttributeError",
        "lengths other than 20, 30",
    ]


@pytest.mark.parametrize("rate", [0.125, "1/N", lambda length: 1 / length])
def test_every_rate_is_stated_in_the_same_ways(rate):
    def step(genome, rng):
        return genome + (rng.random(8) < 0.125) * rng.normal(0, 0.1, 8)

    def shuffle(genome, rng):
        for site in np.flatnonzero(rng.random(8) < 0.125):
            pair = np.array([site, rng.integers(8)])
            genome[pair] = genome[pair[::-1]]
        return genome

    gaussian = audit.Gaussian(0.1, rate, bounds="ignore")
    assert audit.mutation(lambda genome, rng: flip(genome, rng, 0.125), rate=rate, lengths=[8])
    assert audit.mutation(step, gaussian, genomes=REALS, lengths=[8])
    assert audit.mutation(shuffle, audit.Swap(rate), genomes=audit.Permutations(), lengths=[8])
    assert "0x" not in repr(audit.Check(audit.mutation, step, law=gaussian))


def test_an_operator_with_other_arguments_is_told_only_that():
    tools = pytest.importorskip("deap.tools")
    assert audit.crossover(tools.cxTwoPoint, gt.TwoPoint()).notes == [
        "it needs its library's adapter: audit.adapters.deap.crossover(...)"
    ]
    assert "adapters.deap.selection" in audit.selection(tools.selTournament).notes[0]
    (note,) = audit.mutation(lambda genome: genome, audit.Gaussian(1, 1), genomes=REALS).notes
    assert "must take (genome, rng)" in note


def test_an_operator_for_lists_is_told_how_to_say_so():
    report = audit.crossover(lambda a, b, rng: a[:2] + b[2:], gt.OnePoint(), calls=5)
    assert "genomes='list'" in report.notes[-1]


@pytest.mark.parametrize(("trials", "chance"), [(5, 0.5), (300, 0.001), (300, 0.3), (50, 1.0)])
@pytest.mark.parametrize("level", [0.05, 1e-6])
def test_the_exact_false_alarm_rate_of_a_tally_is_within_its_level(trials, chance, level):
    hits = np.arange(trials + 1)
    alarms = [Tally("", str, count / trials, chance, trials).p_value < level for count in hits]
    assert binom.pmf(hits, trials, chance) @ alarms <= level


def test_auditing_imports_nothing_heavy():
    script = (
        "import sys; from gatheory import audit\n"
        "audit.selection, audit.crossover, audit.mutation, audit.parametrize_with_checks\n"
        "audit.adapters.audit_library, audit.adapters.pygad\n"
        "print({'pytest', 'numba', 'matplotlib', 'pygad'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_decorator_makes_items_that_share_alpha(pytester):
    pytester.makepyfile(
        """
        from gatheory import audit

        def flip(genome, rng):
            return genome ^ (rng.random(len(genome)) < 0.1)

        CHECKS = [audit.Check(audit.mutation, flip, rate=rate) for rate in (0.1, 0.2)]

        @audit.parametrize_with_checks(CHECKS, alpha=0.01, seed=3)
        def test_operators(check):
            check()
        """
    )
    result = pytester.runpytest("-v")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        ["*mutation-flip-rate=0.1] PASSED*", "*seed 3*probability 0.005)", "*site rate: *"]
    )
