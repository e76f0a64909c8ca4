"""How often RANSAC with no options is right, beside scikit-learn's RANSACRegressor.

A trial succeeds if the coefficients' error is within twice that of least squares on the truly
clean rows. Run from the project's root: python -m benchmarks.ransac_success
"""

import argparse

import numpy as np
from sklearn.linear_model import RANSACRegressor
from threadpoolctl import threadpool_limits

from tests.support.contamination import KINDS, Planted, plant, robust_fit

# Features, and the share of outliers.
CASES = [(2, 0.2), (2, 0.4), (2, 0.45), (5, 0.4), (10, 0.2), (10, 0.4), (20, 0.4), (50, 0.2)]


def ours(data: Planted) -> np.ndarray:
    return robust_fit(data.x, data.y).weights


def scikit_learn(data: Planted) -> np.ndarray:
    line = RANSACRegressor(random_state=0).fit(data.x[:, 1:], data.y).estimator_
    return np.r_[line.intercept_, line.coef_]


def success_rates(problems: list[Planted]) -> str:
    return " / ".join(
        f"{np.mean([data.succeeds(fit(data)) for data in problems]):.0%}"
        for fit in (ours, scikit_learn)
    )


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--trials", type=int, default=100)
    options = parser.parse_args()
    print(f"Rillfit / scikit-learn, {options.trials} trials of {options.rows:,} rows a cell\n")
    print_row(["Features", "Outliers", *KINDS])
    print_row(["---"] * (2 + len(KINDS)))
    for features, share in CASES:
        rates = [
            success_rates(
                [plant(kind, options.rows, features, share, seed) for seed in range(options.trials)]
            )
            for kind in KINDS
        ]
        print_row([str(features), f"{share:.0%}", *rates])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
