"""The long fault run: python -m benchmarks.faults [--faults 250] [--seed 1]"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.fault_run import FAULTS, MOMENTS, run_faults

# Of each fault in turn. A killed worker or service takes seconds to come back.
SHARES = [10, 8, 13, 6, 3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    plan = [
        (fault, chance.choice(list(MOMENTS)), chance.random() < 0.5)
        for fault in chance.choices(FAULTS, SHARES, k=options.faults)
    ]
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        counts = run_faults(Path(folder), plan, options.seed)
    struck = Counter((fault, moment) for fault, moment, _ in plan)
    print("| Fault |", " | ".join(MOMENTS), "|\n|", "--- | " * (len(MOMENTS) + 1))
    for fault in FAULTS:
        print(f"| {fault} |", " | ".join(str(struck[fault, moment]) for moment in MOMENTS), "|")
    print(f"\n{len(plan)} faults in {time.monotonic() - started:.0f} s; the audit passed.")
    print(", ".join(f"{name} {count:,}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
