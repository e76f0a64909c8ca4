"""SGD as a learner. `steps` has the method."""

import math

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices
from rillfit.design.layout import ColumnFacts
from rillfit.learners.mixer import Mixer
from rillfit.learners.protocol import Adoption, Options, Predicted
from rillfit.learners.rows import Examples
from rillfit.learners.sgd.columns import EXPERTS, Listed, SgdColumn
from rillfit.learners.sgd.steps import SgdStep, Totals, predict_rows
from rillfit.learners.stepwise import Stepwise
from rillfit.state import Arrays, Records, lengthened, widened

AUTO_HALF_LIFE = 1000.0  # the quick experts follow faster drift than this in any case
WARM_UP = 100
HANDICAP = 7.0  # the regret that the quicker experts must make up before they overrule a refit


class Sgd(Stepwise):
    kind, version = "sgd", 2
    stored = ("totals", "targets", "columns", "mixer", "seen")
    most_columns = limits.SGD_COLUMNS
    sparse = follows_drift = takes_rate = True
    columns: Records[SgdColumn]
    mixer: Mixer
    _listing: Records[Listed]

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        half_life = AUTO_HALF_LIFE if options.half_life == "auto" else options.half_life
        self.forgetting = -math.expm1(-math.log(2) / half_life) if half_life else 0.0
        self.seen = 0
        self._clear(0)

    def grow(self, facts: ColumnFacts) -> None:
        self.columns = lengthened(self.columns, len(facts.penalised))

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self._list_common()

    def begin(self, examples: Examples, revising: bool = False) -> SgdStep:
        options, listed = self.options, self.totals.listed
        self.seen += 0 if revising else len(examples.targets)
        needed = min(listed + len(examples.design.values), len(self.columns))
        if needed > len(self._listing):
            self._listing = widened(self._listing[:listed], needed)
        return SgdStep(
            totals=self.totals,
            targets=self.targets,
            columns=self.columns,
            listing=self._listing,
            mixer=self.mixer,
            errors=np.empty(EXPERTS),
            first=int(options.intercept),
            rate=0.0 if options.learning_rate == "auto" else float(options.learning_rate),
            ridge=float(options.ridge),
            forgetting=self.forgetting,
            agility=1.0 / options.horizon,
        )

    def weights(self) -> Floats:
        return self.columns["weights"] @ self.mixer.shares

    def predict(self, design: Design) -> Predicted:
        values = np.empty(len(design.starts) - 1)
        predict_rows(self.columns, self.mixer.shares, design, values)
        return Predicted(values, np.ones(len(values)))

    def warming_up(self) -> bool:
        return self.seen < min(len(self.columns), WARM_UP)

    def adopt(self, fit: Adoption) -> None:
        """Trust the steadiest expert until another does better."""
        self.columns["muted"] = ~fit.active
        self.columns["place"] = self.columns["place"] * fit.active
        self.columns["weights"] = fit.weights[:, None]
        self._list_common()
        self.mixer.shares[:] = np.arange(EXPERTS) == 0
        self.mixer.regrets[:] = HANDICAP * (np.arange(EXPERTS) > 0)

    def restart(self, examples: Examples) -> None:
        seen = self.seen
        self._clear(len(self.columns))
        self.learn(examples)
        self.seen = seen

    def relearn(self, columns: Indices, row: Examples) -> None:
        """The first of the columns takes the whole of the row's error."""
        (value,) = row.design.values[row.design.columns == columns[0]]
        step = float(row.targets[0] - self.predict(row.design).values[0]) / float(value)
        if abs(step) < limits.MAGNITUDE:
            self.columns["weights"][columns[0]] += step

    def _clear(self, width: int) -> None:
        self.totals, self.targets = Totals.one(), SgdColumn.one()
        self.columns = SgdColumn.many(width)
        self.mixer = Mixer(regrets=np.zeros(EXPERTS), shares=np.eye(EXPERTS)[0].copy())
        self._listing = Listed.many(0)

    def _list_common(self) -> None:
        places = self.columns["place"]
        common = np.flatnonzero(places > 0)
        common = common[np.argsort(places[common])]
        places[:], places[common] = 0, np.arange(1, len(common) + 1)
        self._listing, self.totals.listed = Listed.many(len(common)), len(common)
        self._listing["column"] = common
