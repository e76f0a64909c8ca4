"""The options that each route takes in its query string. Any other is refused."""

import csv
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from rillfit.errors import InvalidInput
from rillfit.model.settings import Name
from rillfit.reading.values import shown
from rillfit.reports.replies import Status
from rillfit.service.ranking import Order


class FileOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: Name | None = Field(None, description="The column to predict, in flat rows.")
    decimal: Literal[".", ","] | None = Field(None, description="The file's decimal mark.")
    date_format: Name | None = Field(None, description="As for strptime: %d/%m/%Y.")
    columns: str | None = Field(
        None,
        max_length=100_000,
        pattern=r"^[^\r\n]*$",
        description="Names for a CSV's columns, separated by commas.",
    )
    header: int | None = Field(None, ge=1, description="The line of a CSV that names its columns.")

    def names(self) -> list[str]:
        return [name.strip() for name in next(csv.reader([self.columns or ""]), [])]


class RouteOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: dict[str, Any]) -> dict[str, Any]:
        if unknown := [name for name in given if name not in cls.model_fields]:
            raise InvalidInput(
                f"{shown(unknown[0])} is not a query parameter of this route, which takes"
                f" {', '.join(cls.model_fields) or 'none'}. Settings and refit options go in the"
                " JSON body."
            )
        return given


class ListOptions(RouteOptions):
    search: str = Field("", description="Part of the name, in any letter case.")
    sort: Order = Field("name", description="The most samples, the fastest or the worst first.")
    status: list[Status] = Field([], description="Only models whose verdict has one of these.")
    offset: int = Field(0, ge=0, le=10**12)
    limit: int = Field(50, ge=1, le=1000)


class SampleOptions(RouteOptions):
    offset: int = Field(0, ge=0, le=10**12)
    limit: int = Field(1000, ge=1, le=100_000)
    format: Literal["json", "csv"] | None = None


class PlotOptions(RouteOptions):
    feature: str | None = None


class TopOptions(RouteOptions):
    top: int | None = Field(None, ge=1, le=10**9, description="Only so many weightiest columns.")


class ImportOptions(TopOptions):
    merge: bool = Field(False, description="Add the file's history to the model's.")
    replace: bool = Field(False, description="Overwrite a model that has samples.")


class PreviewOptions(TopOptions):
    plot: str | None = Field(None, description="Also plot this feature; empty for the main one.")
    trial: bool = Field(False, description="Try both fits on the newest samples.")


NoOptions = Annotated[RouteOptions, Query()]
Top = Annotated[TopOptions, Query()]
