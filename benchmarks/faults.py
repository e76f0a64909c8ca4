"""The long fault run: python -m benchmarks.faults [--faults 1000] [--rigs 4] [--seed 1]"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import table
from tests.support.fault_run import FAULTS, MOMENTS, run_faults

# Of each fault in turn. A killed worker or service takes seconds to come back.
SHARES = [20, 16, 16, 4, 2, 16, 7, 14, 5]

Plan = list[tuple[str, str, bool]]


def run_rig(plan: Plan, seed: int) -> Counter[str]:
    def announced():
        for number, step in enumerate(plan, 1):
            print(f"Seed {seed}, fault {number} of {len(plan)}: {step}", file=sys.stderr)
            yield step

    with tempfile.TemporaryDirectory() as folder:
        return run_faults(Path(folder), announced(), seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--rigs", type=int, default=4, help="side by side, as each mostly waits")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    plan = [
        (fault, chance.choice(list(MOMENTS)), chance.random() < 0.5)
        for fault in chance.choices(list(FAULTS), SHARES, k=options.faults)
    ]
    started, rigs = time.monotonic(), range(options.rigs)
    with ProcessPoolExecutor(options.rigs) as pool:
        plans, seeds = [plan[rig :: options.rigs] for rig in rigs], [options.seed + r for r in rigs]
        counts = sum(pool.map(run_rig, plans, seeds), Counter())
    struck = Counter((fault, moment) for fault, moment, _ in plan)
    rows = [[fault, *(struck[fault, moment] for moment in MOMENTS)] for fault in FAULTS]
    print(table(["Fault", *MOMENTS], rows))
    print(f"\n{len(plan)} faults in {time.monotonic() - started:.0f} s; the audit passed.")
    print(", ".join(f"{name} {count:,}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
