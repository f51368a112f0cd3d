import os

import gatheory as gt

CALLEE = """
from gatheory.sim.compiler import kernel

@kernel
def inner():
    return {}
"""
CALLER = """
from dataclasses import dataclass
import numpy as np
from gatheory.sim.callee import inner
from gatheory.sim.compiler import Step

@dataclass
class Outer(Step):
    out: np.ndarray

    def run(self):
        self.out[0] = inner()
"""
CALL = """
from gatheory.sim.caller import Outer, np
from gatheory.sim.compiler import Program, compiled

out = np.zeros(1, int)
Program(Outer(out)).run()
print(out[0], compiled((Outer, out.dtype)).cache_hits)
"""


def write_kernels(checkout, value):
    (checkout / "gatheory/sim/callee.py").write_text(CALLEE.format(value))
    if not (checkout / "gatheory/sim/caller.py").exists():
        (checkout / "gatheory/sim/caller.py").write_text(CALLER)


def test_an_edit_to_a_callee_is_never_served_from_the_cache(checkout, python):
    outputs = []
    for value in (20, 20, 2010):
        write_kernels(checkout, value)
        outputs.append(python("-c", CALL, cwd=checkout).stdout.split())
    assert outputs == [["20", "0"], ["20", "1"], ["2010", "0"]]


def test_the_simulator_compiles_even_where_numba_is_switched_off(
    python, tmp_path, experiment_file, ga
):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = python("-m", "gatheory", "simulate", experiment_file(), "--runs", 5, env=environment)
    assert done.stdout == gt.simulate(ga, 5).to_csv(), done.stderr


def test_a_read_only_install_works_with_and_without_a_cache_folder(checkout, python, tmp_path):
    # A file where a folder should be stops even root from writing.
    write_kernels(checkout, 7)
    cache = checkout / "gatheory/sim/__pycache__"
    if cache.exists():
        cache.rename(tmp_path / "old")
    cache.touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    for home, hits in ((cache, "0"), (tmp_path, "0"), (tmp_path, "1")):
        environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
        assert python("-c", CALL, cwd=checkout, env=environment).stdout.split() == ["7", hits]
