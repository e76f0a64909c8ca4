"""The options that /observe and /predict take in their query strings."""

from functools import cached_property, lru_cache
from typing import Any

from pydantic import BaseModel, Field, Json, StrictFloat, TypeAdapter

from rillfit.api.queries import FileOptions
from rillfit.api.query_strings import Pairs, query_pairs
from rillfit.model.forecast import Ask
from rillfit.model.settings import Name
from rillfit.model.validation import from_text

# Of a row to predict in a query string, whose other fields are its features.
QUERY_OPTIONS = {
    "_level": "_level",
    "_quantile": "_quantile",
    "_explain": "_explain",
    "_decimal": "decimal",
    "_date_format": "date_format",
}


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


class TableOptions(FileOptions):
    ignore: str | None = Field(None, description="Columns to leave out, separated by commas.")
    weight: Name | None = Field(None, description="The column of sample weights.")

    def stated(self) -> dict[str, Any]:
        """The settings among these."""
        stated = {"target": self.target, "weight": self.weight, "date_format": self.date_format}
        ignore = _listed(self.ignore)
        return {key: value for key, value in (stated | {"ignore": ignore}).items() if value}


class StatedSettings(BaseModel, extra="allow"):
    """These add to the model's own. All are checked once they have joined them."""

    ignore: list[str] = []
    missing_values: list[StrictFloat | str] = []
    features: dict[str, Any] = {}


class ObserveOptions(TableOptions):
    predictions: bool = Field(False, description="Return each row's prediction before learning.")
    skip_unknown: bool = Field(False, description="Pass over labels whose ids are not waiting.")
    by: str | None = Field(None, description="The columns that name a member, separated by commas.")
    time: Name | None = Field(None, description="The column of event time.")
    skipped_rows: bool = Field(False, description="List the rows that were skipped.")
    settings: Json[StatedSettings] | None = Field(
        None, description="A JSON object of settings, which change only if rows are learned."
    )
    piece: str | None = Field(
        None, description="For a file in pieces: `first`, and then each reply's `next_piece`."
    )

    def stated(self) -> dict[str, Any]:
        stated = {"by": _listed(self.by), "time": self.time}
        stated = super().stated() | {key: value for key, value in stated.items() if value}
        if not self.settings:
            return stated
        settings = self.settings.model_dump(exclude_unset=True)
        return settings | stated | {"ignore": [*self.settings.ignore, *_listed(self.ignore)]}

    def unremembered(self) -> set[str]:
        """How one file is written should not change how a live model reads its other senders."""
        given = self.settings.model_fields_set if self.settings else set()
        return given & {"target", "date_format", "missing_values"}


class PredictOptions(TableOptions):
    level: float = Field(Ask().level, alias="_level", gt=0, lt=1, description="Of the interval.")
    quantile: float | None = Field(
        None,
        alias="_quantile",
        gt=0,
        lt=1,
        description="Also what the target stays under so often.",
    )
    explain: bool = Field(False, alias="_explain", description="Return each feature's share.")

    @cached_property
    def ask(self) -> Ask:
        return Ask(self.level, self.quantile)


_observe_options = TypeAdapter(ObserveOptions)
_predict_options = TypeAdapter(PredictOptions)


def observe_options(query: bytes) -> ObserveOptions:
    return from_text(_observe_options, _fields(query))


def predict_options(query: bytes) -> PredictOptions:
    return from_text(_predict_options, _fields(query))


def row_options(query: bytes) -> tuple[PredictOptions, Pairs]:
    """The options of a row in a query string, and its features."""
    pairs = query_pairs(query)
    options = _row_options(*[pair for pair in pairs if pair[0] in QUERY_OPTIONS])
    return options, [pair for pair in pairs if pair[0] not in QUERY_OPTIONS]


@lru_cache(maxsize=64)
def _row_options(*pairs: tuple[str, str]) -> PredictOptions:
    return from_text(_predict_options, {QUERY_OPTIONS[key]: value for key, value in pairs})


def _fields(query: bytes) -> dict[str, str]:
    pairs = query_pairs(query)
    ignored = ",".join(value for key, value in pairs if key == "ignore")
    return dict(pairs) | {"ignore": ignored}
