"""A request's body, and the options that say how to read it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rillfit.features.readers import read_body
from rillfit.features.reading import Batch
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.service.replica import computed

READ_SECONDS_A_BYTE = 3e-8


class Upload(NamedTuple):
    body: bytes
    content_type: str
    stated: Mapping[str, Any]  # settings given in the query string
    decimal: str | None = None

    def settings(self, model: Model) -> Settings:
        """Names to ignore add to those that the model has."""
        stated, current = dict(self.stated), model.settings
        if "ignore" in stated:
            stated["ignore"] = list(dict.fromkeys(current.ignore + stated["ignore"]))
        changes = {key: value for key, value in stated.items() if value != getattr(current, key)}
        return current.changed(changes) if changes else current

    async def read(self, model: Model, settings: Settings, learning: bool) -> Batch:
        reading = model.reading(learning, settings, self.decimal)
        compressed = "parquet" in self.content_type or "arrow" in self.content_type
        seconds = 1.0 if compressed else len(self.body) * READ_SECONDS_A_BYTE
        return await computed(seconds, read_body, self.body, self.content_type, reading)
