"""The adapters, on the real libraries. PyGAD's own operators are in test_pygad_releases.py."""

import sys

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import adapters
from gatheory.audit.adapters import loops


def failing(table):
    return {report.subject: str(report) for report in table.reports if not report}


def test_deap_is_clean_but_for_its_inversion_and_its_table_shares_one_alpha(require):
    require("deap")
    table = adapters.audit_library("deap")
    assert failing(table).keys() == {"mutation mutInversion"}, table
    assert "site 12 of the child changes in 0% of calls" in str(table)
    assert sum(report.alpha for report in table.reports) == pytest.approx(table.alpha)
    assert all(report.subject in str(table) for report in table.reports)


def test_pymoo_has_its_known_faults_and_no_others(require):
    require("pymoo")
    table = adapters.audit_library("pymoo")
    known = {
        "selection TournamentSelection(pressure=4)": "fit Tournament(size=2, replace=False)",
        "crossover SBX(prob=0.9, prob_bin=0.0)": "first child",
        "mutation GM(prob=1.0, prob_var=0.3)": "seeding: ",
        "mutation InversionMutation(prob=0.5)": "is a copy of a parent in 7",
    }
    found = failing(table)
    assert found.keys() <= known.keys(), table
    if table.version in ("0.6.1.6", "0.6.2"):
        assert all(evidence in found[subject] for subject, evidence in known.items()), table


def test_a_stock_loop_with_a_fault_fails_its_row(require):
    require("deap"), require("pygad")
    options = {"alpha": 0.001, "seed": 0, "calls": None}

    def never_crosses(experiment, seed):
        return adapters.deap.eaSimple(experiment.but(crossover=gt.NoCrossover(probability=0)), seed)

    def keeps_three(experiment, seed):
        return adapters.pygad.GA(experiment.but(survival=gt.Elite(3)), seed)

    report = loops.whole_loop(never_crosses, experiment=adapters.deap.SIMPLE, **options)
    assert "fit experiment.but(crossover=" in report.failures["whole run"]
    four = adapters.pygad.ELITIST.but(survival=gt.Elite(4))
    assert (
        "ranked 4 fell" in loops.elites(keeps_three, experiment=four, **options).failures["elites"]
    )


def test_one_librarys_operator_can_be_like_anothers(require):
    genomes = audit.Reals([0, -5, 10], [1, 5, 30])
    options = {"eta": 5, "low": genomes.low, "up": genomes.high, "indpb": 0.5}
    theirs = adapters.deap.mutation(require("deap.tools").mutPolynomialBounded, **options)
    polynomial = require("pymoo.operators.mutation.pm").PM
    for eta, status in ((5, "pass"), (10, "fail")):
        ours = adapters.pymoo.mutation(polynomial(prob=1, eta=eta, prob_var=0.5))
        assert audit.mutation(ours, like=theirs, genomes=genomes).status == status


def test_real_children_of_a_brood_must_not_share_their_steps(require):
    require("pygad")

    def mutate(brood, ga):
        return (brood + np.random.normal(0, 0.1, brood.shape[1])).clip(0, 1)  # noqa: NPY002

    report = audit.mutation(adapters.pygad.mutation(mutate), genomes=audit.Reals(0, 1), lengths=[9])
    assert list(report.failures) == ["brood"]


def test_a_deap_operator_on_arrays_loses_alleles(require):
    tools = require("deap.tools")
    report = audit.crossover(lambda a, b, rng: tools.cxTwoPoint(a, b), gt.TwoPoint(), calls=100)
    assert "alleles conserved" in report.failures


@pytest.mark.parametrize(("shift", "failures"), [(0, set()), (1, {"indices match rows"})])
def test_a_pygad_selection_must_return_the_indices_of_its_rows(require, shift, failures):
    require("pygad")

    def select(fitness, count, ga):
        indices = np.random.randint(len(fitness), size=count)  # noqa: NPY002
        return ga.population[indices], np.roll(indices, shift)

    law = gt.NoSelection(sampling="roulette")
    report = audit.selection(adapters.pygad.selection(select), law, calls=100)
    assert report.failures.keys() == failures


def shared_mask(shape, rng):
    return np.broadcast_to(rng.random(shape[1]) < 0.1, shape)


def first_row_only(shape, rng):
    return (rng.random(shape) < 0.1) & (np.arange(shape[0]) == 0)[:, None]


def last_row_repeats_the_first(shape, rng):
    return np.resize(rng.random((shape[0] - 1, shape[1])) < 0.1, shape)


def one_coin_for_all(shape, rng):
    return (rng.random(shape) < 0.1) & (rng.random() < 0.9)


def a_coin_for_each(shape, rng):
    return (rng.random(shape) < 0.1) & (rng.random((shape[0], 1)) < 0.9)


def brood_mutation(require, library, mutate):
    """Adapt `mutate(brood, rng)` through a library."""
    if require(library).__name__ == "pygad":
        return adapters.pygad.mutation(lambda brood, ga: mutate(brood, np.random))

    class Mutation(require("pymoo.core.mutation").Mutation):
        def _do(self, problem, brood, random_state, **_):
            return mutate(brood, random_state)

    return adapters.pymoo.mutation(Mutation())


@pytest.mark.parametrize("library", ["pygad", "pymoo"])
@pytest.mark.parametrize(
    ("masks", "probability", "evidence"),
    [
        (a_coin_for_each, 0.9, None),
        (shared_mask, 1, "only one of children"),
        (first_row_only, 1, "in child"),
        (last_row_repeats_the_first, 1, "children 0 and 7"),
        (one_coin_for_all, 0.9, "only some children"),
    ],
)
def test_children_of_a_brood_are_alike_and_independent(
    require, library, masks, probability, evidence
):
    mutate = brood_mutation(require, library, lambda brood, rng: brood ^ masks(brood.shape, rng))
    report = audit.mutation(mutate, 0.1, probability=probability, lengths=[100, 200])
    assert evidence in report.failures["brood"] if evidence else report.passed, report


@pytest.mark.parametrize("library", ["pygad", "pymoo"])
def test_a_child_must_come_from_its_own_row(require, library):
    def mutate(brood, rng):
        return brood[0] ^ (rng.random(brood.shape) < 0.1)

    report = audit.mutation(brood_mutation(require, library, mutate), 0.1, calls=100)
    assert "in a brood with others" in report.failures["site rate"]


def in_turn(parents, cuts):
    rows, head = np.arange(len(cuts)), np.arange(parents.shape[1]) < cuts[:, None]
    return np.where(head, parents[rows % 2], parents[(rows + 1) % 2])


def in_one_order(parents, cuts):
    return np.where(np.arange(parents.shape[1]) < cuts[:, None], *parents)


def as_twins(parents, cuts):
    return in_turn(parents, cuts[::2].repeat(2))


def at_one_cut(parents, cuts):
    return in_turn(parents, cuts[:1].repeat(len(cuts)))


def but_for_the_last(parents, cuts):
    return in_turn(parents, np.append(cuts[:-1], 0))


@pytest.mark.parametrize(
    ("cross", "sound"),
    [
        (in_turn, True),
        (in_one_order, True),
        (as_twins, True),
        (at_one_cut, False),
        (but_for_the_last, False),
    ],
)
def test_a_pygad_crossover_may_pair_its_pool_in_any_fair_way(require, cross, sound):
    require("pygad")

    def operator(parents, size, ga):
        return cross(parents, np.random.randint(1, size[1], size[0]))  # noqa: NPY002

    report = audit.crossover(adapters.pygad.crossover(operator), gt.OnePoint(), lengths=[30])
    assert report.passed if sound else "brood" in report.failures, report


def test_a_pygad_tournament_may_be_larger_than_the_audits_populations(require):
    require("pygad")
    select = adapters.pygad.selection("tournament", K_tournament=7)
    assert list(audit.selection(select, gt.Tournament(7), calls=500).failures) in ([], ["ties"])


def test_pymoo_passes_the_algorithm_and_applies_vtype_and_repair(require):
    class Redraw(require("pymoo.core.mutation").Mutation):
        def _do(self, problem, brood, random_state, algorithm):
            assert algorithm.problem is problem
            assert len(algorithm.pop.get("F")) == algorithm.pop_size
            return np.where(
                random_state.random(brood.shape) < 0.1 * algorithm.n_gen, ~brood * 7, brood
            )

    class Wipe(require("pymoo.core.repair").Repair):
        def _do(self, problem, brood, **_):
            return brood & False

    def failures(**options):
        mutate = adapters.pymoo.mutation(Redraw(**options))
        return list(audit.mutation(mutate, 0.1, calls=100).failures)

    assert failures() == ["alphabet"]
    assert failures(vtype=bool) == []
    assert "site rate" in failures(vtype=bool, repair=Wipe())


def test_adapters_take_the_form_of_genome_that_is_asked_for(require):
    cross = adapters.deap.crossover(require("deap.tools").cxTwoPoint)
    assert "NumPy arrays" in audit.crossover(cross, calls=50).untried[-1]
    assert "alleles conserved" in audit.crossover(cross, genomes="bool", calls=50).failures
    flip = adapters.pymoo.mutation(require("pymoo.operators.mutation.bitflip").BitflipMutation())
    assert "allele -1" in audit.mutation(flip, genomes="int", calls=50).failures["alphabet"]
    with pytest.raises(gt.GatheoryError, match="has no 'list' genomes"):
        audit.mutation(flip, genomes="list")


def test_adapters_tell_the_library_to_minimise(require):
    tools, ga = require("deap.tools"), require("pymoo.algorithms.soo.nonconvex.ga")
    require("pygad")
    for select, law in [
        (adapters.deap.selection(tools.selBest), audit.Best()),
        (adapters.pygad.selection("sss"), audit.Best()),
        (adapters.pymoo.selection(ga.GA().mating.selection), gt.Tournament(sampling="dealt")),
    ]:
        assert not audit.selection(select, law, minimise=True, calls=100).failures
    # DEAP's roulette reads raw values, whatever the weights.
    roulette = adapters.deap.selection(tools.selRoulette)
    report = audit.selection(roulette, gt.Proportional("worst"), minimise=True, calls=100)
    assert "pick frequency" in report.failures


def test_what_a_librarys_loop_would_refuse_is_a_finding(require):
    require("deap")
    require("pygad")
    for mutate in (
        adapters.deap.mutation(lambda individual: individual),
        adapters.deap.mutation(lambda individual: (list(individual),)),
        adapters.pygad.mutation(lambda brood, ga: brood.tolist()),
    ):
        assert "loop needs" in audit.mutation(mutate, 0, calls=5).failures["output type"]


def test_a_wrapped_operator_can_be_called_like_a_plain_one(require):
    cross = adapters.pymoo.crossover(require("pymoo.operators.crossover.ux").UX(prob=1))
    first, second = cross(np.zeros(50, int), np.ones(50, int), np.random.default_rng(0))
    assert 0 < first.sum() < 50
    assert (first != second).all()


def test_options_that_a_library_refuses_are_an_error_and_no_finding(require):
    require("pygad")
    with pytest.raises(gt.GatheoryError, match=r"(?s)PyGAD refuses these options.*nope"):
        audit.mutation(adapters.pygad.mutation("nope"), 0.1)
    with pytest.raises(gt.GatheoryError, match="an instance of pymoo's Mutation"):
        adapters.pymoo.mutation(require("pymoo.operators.mutation.pm").PM)


def test_an_unknown_library_lists_the_known_ones():
    with pytest.raises(gt.GatheoryError, match="did you mean 'deap'"):
        adapters.audit_library("deep")


def test_a_missing_library_comes_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymoo", None)
    with pytest.raises(gt.GatheoryError, match="pip install pymoo"):
        adapters.audit_library("pymoo")
