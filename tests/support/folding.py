"""A model in this process, for tests that need many samples or many models."""

import numpy as np

from rillfit.formats import snapshots
from rillfit.model.fold import fold
from rillfit.model.forecast import Ask, forecast
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.settings import Settings
from rillfit.reading.readers import read_records


class Local:
    def __init__(self, **settings):
        self.model = Model(Settings(**settings))

    def observe(self, samples):
        """The predictions made before learning."""
        block = read_records(samples, self.model.reading(learning=True)).block
        return fold(self.model, Observation(block, 0.0), size=0)

    def errors(self, samples):
        return np.abs(self.observe(samples) - [sample["y"] for sample in samples])

    def forecast(self, rows, **ask):
        batch = read_records(rows, self.model.reading(learning=False))
        return forecast(self.model, batch, Ask(**ask))

    def predict(self, x):
        return self.forecast([{"x": x}]).predictions[0]

    def reloaded(self):
        self.model = snapshots.load_untrusted(snapshots.dump(self.model))
        return self
