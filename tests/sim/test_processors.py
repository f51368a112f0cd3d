"""The same bits on every processor."""

import os
import platform
from pathlib import Path

import pytest

DIGESTS = """
import hashlib, runpy, sys
import gatheory as gt

for name, experiment in runpy.run_path(sys.argv[1])["CASES"].items():
    if name in sys.argv[2:]:
        print(name, hashlib.sha256(gt.simulate(experiment, 50).to_csv().encode()).hexdigest())
"""
# Between them, these use every kernel that rounds, or that depends on the processor.
CASES = "long", "noise", "perceptron", "switching", "own weights"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 target")
def test_this_processor_gives_the_bits_of_one_without_avx_or_fma(python, tmp_path):
    arguments = "-c", DIGESTS, Path(__file__).with_name("test_against_twin.py"), *CASES
    oldest = {
        "NUMBA_CPU_NAME": "nehalem",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    here, there = (python(*arguments, env=os.environ | target) for target in ({}, oldest))
    assert len(here.stdout.splitlines()) == len(CASES), here.stderr
    assert here.stdout == there.stdout, there.stderr
