"""A model in this process, for tests that need many samples or many models."""

import numpy as np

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

    def predict(self, x):
        batch = read_records([{"x": x}], self.model.reading(learning=False))
        return forecast(self.model, batch, Ask()).predictions[0]
