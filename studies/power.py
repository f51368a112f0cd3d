"""Apply each fault in `faults/` to a copy of the source, and run the shipped claims on it.

    python studies/power.py [--jobs N] [WORD ...]

Takes the faults whose name or file holds a WORD, or all of them. A fault that names a `claim` must
make that claim FAIL. Any other may be caught by any shipped test. `caught_by.json` notes which, and
the next study tries that test first; if it no longer catches the fault, the whole suite runs.

Exits 1 if a fault survives, if it only makes the code crash, or if the clean copy fails.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "studies/faults/caught_by.json"
FAULTS = {
    name: fault | {"group": path.stem}
    for path in sorted(ROOT.glob("studies/faults/*.toml"))
    for name, fault in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
# Where to look first for a fault that no study has seen.
LIKELY = {"sizes": "gatheory::kernels", "textbook": "gatheory::textbook"}


def copy_source(source, folder):
    """Copy with the compiled steps, which stay valid unless the fault is in the simulator."""
    for package in ("gatheory", "pytest_gatheory", "reference_data"):
        skipped = shutil.ignore_patterns("*.pyc")
        shutil.copytree(Path(source, package), Path(folder, package), ignore=skipped)


def run_claims(folder, selection):
    """Return pytest's exit status, and the first test that did not pass with its verdict."""
    command = [sys.executable, "-m", "pytest", selection, "-x", "-q"]
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    row = re.search(r"^(\S+::\S+) +(FAIL|INCONCLUSIVE|ERROR)", done.stdout, re.MULTILINE)
    refused = re.search(r"^error: .*\n.*\n +the \w+ model stops", done.stdout, re.MULTILINE)
    if row and (refused or row[2] != "ERROR"):  # A model's refusal is a verdict; a crash is none.
        return done.returncode, row[1], row[2]
    return done.returncode, "", "CRASHED" if done.returncode else "SURVIVED"


def try_fault(clean, record, name):
    """Return the test that catches a fault, if one does, and what became of it."""
    fault = FAULTS[name]
    with tempfile.TemporaryDirectory() as folder:
        copy_source(clean, folder)
        path = Path(folder, "gatheory", fault["file"])
        source = path.read_text(encoding="utf-8")
        if source.count(fault["old"]) != 1:
            raise ValueError(f"{fault['old']!r} must occur once in {fault['file']}")
        path.write_text(source.replace(fault["old"], fault["new"]), encoding="utf-8")
        if "claim" in fault:
            _, test, outcome = run_claims(folder, f"gatheory::{fault['claim']}")
            return test if outcome == "FAIL" else "", outcome
        first = f"gatheory::{record[name]}" if name in record else LIKELY.get(fault["group"])
        for selection in filter(None, (first, "--gatheory-only")):
            _, test, outcome = run_claims(folder, selection)
            if test:
                break
        return test, outcome


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORD", default=[""])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    names = [
        name
        for name, fault in FAULTS.items()
        if any(word in name or word == fault["group"] for word in args.words)
    ]
    record, caught = json.loads(RECORD.read_text(encoding="utf-8")), 0
    with tempfile.TemporaryDirectory() as clean, ThreadPoolExecutor(args.jobs) as pool:
        copy_source(ROOT, clean)
        status, test, outcome = run_claims(clean, "--gatheory-only")
        if status:
            return f"the clean copy does not pass: {test} {outcome}"
        results = pool.map(partial(try_fault, clean, dict(record)), names)
        for name, (test, outcome) in zip(names, results, strict=True):
            print(f"| {name} | {test or 'NOT CAUGHT'} | {outcome} |", flush=True)
            caught += bool(test)
            record[name] = test
    known = {name: record[name] for name in FAULTS if record.get(name)}
    RECORD.write_text(json.dumps(known, indent=1) + "\n", encoding="utf-8")
    print(f"{caught} of {len(names)} faults caught")
    return caught < len(names)


if __name__ == "__main__":
    sys.exit(main())
