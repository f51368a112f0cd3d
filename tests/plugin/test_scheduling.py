import random
from types import SimpleNamespace

import pytest
from xdist.scheduler import LoadScheduling

from pytest_gatheory.scheduling import UnitScheduling, unit_of


class Worker:
    """Like xdist's, it starts a test only when it knows the next, or that there is none."""

    def __init__(self, number):
        self.gateway = SimpleNamespace(id=f"gw{number}")
        self.queue, self.batches, self.shutting_down = [], [], False

    def send_runtest_some(self, indices):
        assert not self.shutting_down
        self.queue += indices
        self.batches.append(indices)

    def shutdown(self):
        self.shutting_down = True


def batches(kind, config, ids):
    """Run a collection to its end, and return the batches that each worker was sent."""
    scheduler, rng = kind(config), random.Random(0)
    workers = [Worker(number) for number in range(scheduler.numnodes)]
    for worker in workers:
        scheduler.add_node(worker)
        scheduler.add_node_collection(worker, ids)
    scheduler.schedule()
    while ready := [w for w in workers if len(w.queue) > (not w.shutting_down)]:
        worker = rng.choice(ready)
        scheduler.mark_test_complete(worker, worker.queue.pop(0), rng.choice([0, 1]))
        if scheduler.tests_finished:
            for worker in workers:
                worker.shutdown()
    assert not scheduler.has_pending
    return [worker.batches for worker in workers]


@pytest.fixture
def config(pytester):
    return pytester.parseconfig("--tx=3*popen")


def test_users_tests_are_dealt_as_xdist_deals_them(config):
    ids = [f"test_mine.py::test_{number}" for number in range(500)]
    assert batches(UnitScheduling, config, ids) == batches(LoadScheduling, config, ids)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6, 7, 20, 300])
def test_a_unit_stays_on_one_worker_in_any_order(config, count):
    rng = random.Random(count)
    topics = "onemax", "paramagnet", "batch", "switching", "kernels"
    scopes = ["test_mine.py", *(f"gatheory::{topic}" for topic in topics)]
    for _ in range(20):
        ids = [f"{rng.choice(scopes)}::test_{number}" for number in range(count)]
        dealt = [
            [i for batch in each for i in batch] for each in batches(UnitScheduling, config, ids)
        ]
        assert sorted(index for each in dealt for index in each) == list(range(count))
        units = [unit for each in dealt for unit in {unit_of(ids[i]) for i in each} if unit]
        assert len(units) == len(set(units))


def test_a_projects_own_scheduler_is_used(pytester, run):
    pytester.makeconftest(
        """
        from xdist.scheduler import LoadFileScheduling

        def pytest_xdist_make_scheduler(config, log):
            return LoadFileScheduling(config, log)
        """
    )
    pytester.makepyfile("def test_mine(): pass")
    result = run("--gatheory", "-n1", "-v", "-k", "test_mine")
    result.stdout.fnmatch_lines(["*scheduling tests via LoadFileScheduling", "*1 passed*"])
