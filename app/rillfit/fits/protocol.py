"""What a batch fit is, what it may read, and what it returns."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
import scipy
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.design.layout import Layout
from rillfit.linalg.factor import Factor

Alpha = Annotated[float, Field(ge=0, le=limits.MAGNITUDE)]


class Digest(NamedTuple):
    """The factor of some samples, after `shift` was taken from each row of X."""

    factor: Factor
    shift: Floats
    samples: int

    def unshifted(self, weights: Floats) -> Floats:
        """The design's weights, given those of the factor's columns."""
        return np.concatenate([[weights[0] - self.shift @ weights], weights[1:]])


class DenseRows(NamedTuple):
    numbers: Floats
    xy: Floats
    weights: Floats

    def where(self, chosen: Mask) -> "DenseRows":
        return self if chosen.all() else DenseRows(*(part[chosen] for part in self))


class SparseRows(NamedTuple):
    numbers: Floats
    x: "scipy.sparse.csr_array"
    targets: Floats
    weights: Floats

    def where(self, chosen: Mask) -> "SparseRows":
        return self if chosen.all() else SparseRows(*(part[chosen] for part in self))


class Source(Protocol):
    """The samples that the options ask for. Each way to read them refuses if there are none."""

    layout: Layout

    def digest(self) -> Digest:
        """Without earlier outliers, and faded by any forgetting."""

    def sparse_rows(self) -> SparseRows:
        """Likewise."""

    def rows_to_judge(self) -> DenseRows:
        """With earlier outliers, at their own weights."""


class Solution(NamedTuple):
    report: Mapping[str, Any]  # the fit's `Report`
    weights: Floats | None = None  # None for least squares on the samples that are not outliers
    prior: "scipy.sparse.sparray | None" = None  # rows that go on penalising the weights
    active: Mask | None = None  # None when no column is held at zero
    outliers: Mask | None = None  # among the rows to judge


class MenuEntry(TypedDict):
    label: str
    purpose: str
    options: dict[str, str]  # the titles of its main options


class Fit(BaseModel):
    """A subclass names its `method` and adds its options. Its docstring says when to pick it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: ClassVar[str]  # in the dashboard's menu, which shows the options that have a title
    reads: ClassVar[Literal["digest", "sparse_rows", "rows_to_judge"]] = "digest"
    Report: ClassVar[Any]  # a TypedDict of its own fields in the reply
    warm_up: ClassVar[list[dict[str, Any]]] = [{}]  # options that between them run every kernel

    method: str
    apply: bool = Field(True, description="False only reports the fit.")
    last: int | None = Field(None, ge=1, le=2**53, description="Use only this many newest samples.")
    include_outliers: bool = False

    @classmethod
    def name(cls) -> str:
        return str(cls.model_fields["method"].default)

    @classmethod
    def menu_entry(cls) -> MenuEntry:
        options = {name: field.title for name, field in cls.model_fields.items() if field.title}
        return MenuEntry(label=cls.label, purpose=cls.__doc__ or "", options=options)

    def solve(self, source: Source) -> Solution:
        raise NotImplementedError
