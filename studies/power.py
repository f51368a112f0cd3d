"""Apply each fault in `faults/` to a copy of the source, and run the shipped claims on it.

    python studies/power.py [WORD ...]     the faults whose name holds a WORD, or all of them

Exits 1 if a fault survives, if it only makes the code crash, or if the clean copy fails.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FAULTS = {
    name: fault
    for path in sorted(ROOT.glob("studies/faults/*.toml"))
    for name, fault in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def run_claims(fault):
    """Return pytest's exit status, and the first claim that did not pass with its verdict."""
    with tempfile.TemporaryDirectory() as folder:
        for package in ("gatheory", "pytest_gatheory", "reference_data"):
            shutil.copytree(
                ROOT / package, Path(folder, package), ignore=shutil.ignore_patterns("*.pyc")
            )
        if fault:
            path = Path(folder, "gatheory", fault["file"])
            source = path.read_text(encoding="utf-8")
            if source.count(fault["old"]) != 1:
                raise ValueError(f"{fault['old']!r} must occur once in {fault['file']}")
            path.write_text(source.replace(fault["old"], fault["new"]), encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "--gatheory-only", "-x", "-q"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    found = re.search(r"^(\S+::\S+) +(FAIL|INCONCLUSIVE)", done.stdout, re.MULTILINE)
    refused = re.search(r"^error: .*\n.*\n +(the \w+ model stops)", done.stdout, re.MULTILINE)
    return done.returncode, found[1] if found else refused[1] if refused else ""


def main(*words):
    chosen = {n: f for n, f in FAULTS.items() if not words or any(word in n for word in words)}
    survivors = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = pool.submit(run_claims, None)
        for name, (status, caught_by) in zip(
            chosen, pool.map(run_claims, chosen.values()), strict=True
        ):
            survivors += not caught_by
            print(f"| {name} | {caught_by or ('CRASHED' if status else 'SURVIVED')} |", flush=True)
    status, _ = clean.result()
    print(
        f"{len(chosen) - survivors} of {len(chosen)} faults caught; the clean copy exits {status}"
    )
    return bool(survivors or status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
