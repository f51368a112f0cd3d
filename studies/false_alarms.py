"""Run the whole shipped suite on many seeds, and count how often it fails.

    python studies/false_alarms.py [--quick 100] [--thesis 20] [--out p-values.json]

Each check is judged at two values of alpha, and an inconclusive one counts as failed. Exits 1 if
the suite fails more often than its budget allows.
"""

import argparse
import json
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy.stats import binomtest
from tqdm import tqdm

from gatheory import judge
from pytest_gatheory.catalogue import catalogue, share_of
from pytest_gatheory.declarations import Lab
from pytest_gatheory.settings import Settings

ALPHAS = (0.001, 0.2)


def run_suite(settings):
    checks = {}
    for claims in catalogue().values():
        for claim in claims:
            comparisons = claim.comparisons(Lab(settings, claim.name))
            verdicts = [judge(comparisons, share_of(alpha)) for alpha in ALPHAS]
            checks[claim.name] = {
                "p": verdicts[0].p_value,
                "failed_at": [
                    a for a, verdict in zip(ALPHAS, verdicts, strict=True) if not verdict
                ],
                "margin": min((r.score - r.threshold for r in verdicts[0].rivals), default=1e9),
            }
    return {"profile": settings.profile, "seed": settings.seed, "checks": checks}


def failures(run, alpha):
    return [name for name, check in run["checks"].items() if alpha in check["failed_at"]]


def summarise(runs):
    """Print the counts, and return whether they are those of a calibrated suite."""
    failed = {alpha: [failures(run, alpha) for run in runs] for alpha in ALPHAS}
    counts = {alpha: sum(map(bool, lists)) for alpha, lists in failed.items()}
    blamed = {
        alpha: Counter(n for names in lists for n in names) for alpha, lists in failed.items()
    }
    for alpha, count in counts.items():
        print(f"alpha {alpha}: {count} of {len(runs)} seeds fail", dict(blamed[alpha]))
    margins = {
        name: min(run["checks"][name]["margin"] for run in runs) for name in runs[0]["checks"]
    }
    print("the closest that a rival came to surviving, in standard errors:")
    for name in sorted(margins, key=margins.get)[:12]:
        print(f"  {margins[name]:6.1f}  {name}")
    too_many = binomtest(counts[0.2], len(runs), 0.2, alternative="greater").pvalue < 0.01
    worst = max(blamed[0.2].values(), default=0)
    one_check_dominates = worst > 2 and worst > counts[0.2] / 2  # Two can coincide by chance.
    return counts[0.001] <= 1 and not too_many and not one_check_dominates


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--quick", type=int, default=100)
    parser.add_argument("--thesis", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    profiles = ["thesis"] * args.thesis + ["quick"] * args.quick
    settings = [
        Settings(profile=profile, seed=seed, workers=os.cpu_count())
        for seed, profile in enumerate(profiles, args.first_seed)
    ]
    with ProcessPoolExecutor(args.jobs) as pool:
        runs = list(tqdm(pool.map(run_suite, settings), total=len(settings), disable=None))
    if args.out:
        args.out.write_text(json.dumps(runs))
    return not summarise(runs)


if __name__ == "__main__":
    sys.exit(main())
