"""Correct digits on the linear sets of NIST's Statistical Reference Datasets."""

import json
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks import harness
from tests.support.data import SHARED_DATA
from tests.support.models import Remote

FOLDER = SHARED_DATA / "nist"
NAMES = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NAMES += [f"Wampler{number}" for number in range(1, 6)]
MOST_DIGITS = 15


class Case(NamedTuple):
    text: str
    degree: int
    intercept: bool
    coefficients: np.ndarray
    errors: np.ndarray
    r_squared: float

    def arrays(self):
        """The columns beside the intercept, and the target."""
        table = np.loadtxt(self.text.splitlines(), delimiter=",", skiprows=1)
        powers = [table[:, 1:] ** power for power in range(1, self.degree + 1)]
        return np.hstack(powers), table[:, 0]


def load(folder: Path, name: str) -> Case:
    certified = json.loads((folder / "certified.json").read_text())[name]
    return Case(
        (folder / f"{name}.csv").read_text(),
        certified.get("degree") or 1,
        certified["intercept"],
        np.array(certified["coefficients"], float),
        np.array(certified["standard_errors"], float),
        float(certified["r_squared"]),
    )


def digits(found, certified) -> float:
    """NIST's log relative error, of the worst value; the absolute error where 0 is certified."""
    found, certified = np.array(found, float), np.array(certified)
    error = np.abs(found - certified) / np.where(certified == 0, 1.0, np.abs(certified))
    return float(-np.log10(np.clip(np.nan_to_num(error.max(), nan=1.0), 10**-MOST_DIGITS, 1))) + 0.0


def served(client: httpx.Client, case: Case) -> tuple[dict, dict]:
    """The model as it stands after streaming the file in, and after an svd refit."""
    features = {"x": {"basis": "polynomial", "degree": case.degree}} if case.degree > 1 else {}
    model = Remote(client, intercept=case.intercept, features=features)
    model.observe(case.text)
    live = model.describe()
    model.refit()
    refitted = model.describe()
    model.delete()
    return live, refitted


def coefficients(fit: dict, case: Case) -> list[float]:
    return [fit["intercept"]] * case.intercept + list(fit["coefficients"].values())


def errors(fit: dict, case: Case) -> list[float]:
    return [fit["intercept_std_error"]] * case.intercept + list(fit["std_errors"].values())


def _design(case: Case):
    x, y = case.arrays()
    return np.column_stack([np.ones((len(x), int(case.intercept))), x]), y


def _scikit_learn(case: Case) -> list[float]:
    fit = LinearRegression(fit_intercept=case.intercept).fit(*case.arrays())
    return [fit.intercept_] * case.intercept + list(fit.coef_)


def _river(case: Case) -> list[float]:
    """Its Bayesian learner, at whichever strength of prior does best on this set."""
    fits = (_river_fit(case, 10.0**-power) for power in range(16))
    return max(fits, key=lambda found: digits(found, case.coefficients))


def _river_fit(case: Case, alpha: float) -> list[float]:
    from river.linear_model import BayesianLinearRegression  # the tests run without River

    x, y = _design(case)
    model = BayesianLinearRegression(alpha=alpha)
    for row, target in zip(x.tolist(), y.tolist(), strict=True):
        model.learn_one(dict(enumerate(row)), target)
    return [model.predict_one(dict(enumerate(unit))) for unit in np.eye(x.shape[1]).tolist()]


def report(client: httpx.Client) -> str:
    if not FOLDER.exists():
        return "NIST's data sets are not in ../shared/data/nist, so nothing was measured."
    header = ["Set", "Rillfit, live", "Rillfit, `svd`", "Rillfit's standard errors"]
    header += ["`numpy.linalg.lstsq`", "scikit-learn `LinearRegression`"]
    header += ["River `BayesianLinearRegression`, best `alpha`"]
    rows = []
    for name in NAMES:
        case = load(FOLDER, name)
        live, refitted = served(client, case)
        peers = np.linalg.lstsq(*_design(case))[0], _scikit_learn(case), _river(case)
        scores = [digits(coefficients(fit, case), case.coefficients) for fit in (live, refitted)]
        scores.append(digits(errors(live, case), case.errors))
        scores += [digits(found, case.coefficients) for found in peers]
        rows.append([name, *(f"{score:.1f}" for score in scores)])
    return harness.table(header, rows)
