"""Applied refits over HTTP, against NumPy and scikit-learn in process."""

import json
from functools import partial

import numpy as np
from sklearn.linear_model import LassoCV, RANSACRegressor, RidgeCV

from benchmarks import harness
from benchmarks.harness import CSV, as_csv, linear_data, post, seconds_of, send, times


def lstsq(x, y):
    np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)


CASES = [  # method, features, the peer and its name
    ("svd", 100, lstsq, "`numpy.linalg.lstsq`"),
    ("ridge", 100, RidgeCV().fit, "`RidgeCV`"),
    ("lasso", 100, LassoCV().fit, "`LassoCV`"),
    ("ransac", 10, RANSACRegressor(random_state=0).fit, "`RANSACRegressor`"),
]


def with_outliers(y, share=0.3):
    random = np.random.default_rng(1)
    return np.where(random.random(len(y)) < share, y + random.uniform(20, 60, len(y)), y).round(4)


def report():
    rows = []
    with harness.rillfit() as service, service.client() as client:
        for method, features, peer, peer_name in CASES:
            for count in 100_000, 2_000:
                x, y = linear_data(count, features)
                y = with_outliers(y) if method == "ransac" else y
                path = f"/models/{method}-{count}"
                post(client, f"{path}/observe", as_csv(x, y), CSV)
                refit = partial(send, service, f"{path}/refit", [json.dumps({"method": method})])
                ours, theirs = seconds_of(refit, 21), seconds_of(partial(peer, x, y), 5)
                taken = f"{ours * 1e3:.1f} ms", f"{peer_name}: {theirs * 1e3:.1f} ms"
                label = f"`{method}`, {count:,} × {features}"
                rows.append([label, *taken, times(theirs / ours)])
    return harness.table(["Refit", "Rillfit", "Peer", "Ratio"], rows)
