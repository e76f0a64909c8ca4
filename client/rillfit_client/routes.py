"""The service's routes. A write's `key` is its Idempotency-Key, by default a new one."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from rillfit_client.bodies import Body, Features, Id, Rows, encoded, sample, table
from rillfit_client.connection import Call, Repeated
from rillfit_client.errors import InvalidInput
from rillfit_client.replies import (
    Document,
    Observed,
    ObservedBatch,
    Predicted,
    PredictedBatch,
    Receipt,
)
from rillfit_client.route import route


def _step(name: object) -> str:
    if name == "":
        raise InvalidInput("A name cannot be empty.", "bad_name")
    return quote(str(name), safe="").replace(".", "%2E")  # A bare ".." would climb the path.


def model_path(name: str) -> str:
    return f"/models/{_step(name)}"


def _json(**fields: object) -> Body:
    return Body(encoded({name: value for name, value in fields.items() if value is not None}))


class ServiceRoutes:
    @route
    def models(
        self, search: str = "", *, sort: str | None = None, offset: int = 0, limit: int = 50
    ) -> Call[Document]:
        """A page of `models`, and their `total`. `sort="skill"` puts the worst first."""
        query = {"search": search, "sort": sort, "offset": offset, "limit": limit}
        return Call("GET", "/models", query)

    @route
    def columns(
        self, /, content: bytes, content_type: str = "text/csv", **options: Any
    ) -> Call[Document]:
        """How a file's columns would be read. Nothing is stored."""
        return Call("POST", "/columns", options, Body(content, content_type))

    @route
    def fits(self) -> Call[Document]:
        """The methods that `refit` takes."""
        return Call("GET", "/fits")

    @route
    def access(self) -> Call[Document]:
        """Whether this key may `write`."""
        return Call("GET", "/access")

    @route
    def ready(self) -> Call[Document]:
        """Returns once the service takes writes."""
        return Call("GET", "/readyz")


class ModelRoutes:
    """`options` are those of a route's query string, such as `target` or `ignore`."""

    name: str

    def _at(self, /, *steps: object) -> str:
        return "/".join([model_path(self.name), *map(_step, steps)])

    @route
    def observe(
        self,
        /,
        x: Features,
        y: float | None = None,
        *,
        weight: float | None = None,
        id: Id | None = None,
        key: str | None = None,
        **options: Any,
    ) -> Call[Observed]:
        """Learn one sample. Without `y`, `x` is a row that holds its target."""
        body = Body(encoded(sample(x, y, weight, id)))
        return Call("POST", self._at("observe"), options, body, key)

    @route
    def observe_many(
        self,
        /,
        rows: Rows,
        y: Iterable[float] | None = None,
        *,
        ids: Iterable[Id] | None = None,
        key: str | None = None,
        **options: Any,
    ) -> Call[ObservedBatch]:
        """Learn a frame or a list of rows, whole or not at all."""
        return Call("POST", self._at("observe"), options, table(rows, y, ids), key)

    @route
    def observe_file(
        self,
        /,
        content: bytes,
        content_type: str = "text/csv",
        *,
        key: str | None = None,
        **options: Any,
    ) -> Call[ObservedBatch]:
        """Learn the bytes of a CSV, NDJSON, Parquet or Arrow file."""
        return Call("POST", self._at("observe"), options, Body(content, content_type), key)

    @route
    def label(
        self, id: Id, y: float, *, weight: float | None = None, key: str | None = None
    ) -> Call[Observed]:
        """Learn the row that was predicted under this id."""
        return Call("POST", self._at("observe"), {}, _json(id=id, y=y, weight=weight), key)

    @route
    def predict(
        self,
        /,
        x: Features,
        *,
        id: Id | None = None,
        level: float | None = None,
        quantile: float | None = None,
        explain: bool = False,
        **options: Any,
    ) -> Call[Predicted]:
        """With an `id`, the service remembers the row for its `label`."""
        options |= {"_level": level, "_quantile": quantile, "_explain": explain or None}
        return Call("POST", self._at("predict"), options, Body(encoded(sample(x, id=id))))

    @route
    def predict_many(
        self,
        /,
        rows: Rows,
        *,
        ids: Iterable[Id] | None = None,
        level: float | None = None,
        quantile: float | None = None,
        **options: Any,
    ) -> Call[PredictedBatch]:
        options |= {"_level": level, "_quantile": quantile}
        return Call("POST", self._at("predict"), options, table(rows, ids=ids))

    @route
    def correct(
        self,
        *,
        n: int | None = None,
        id: Id | None = None,
        x: Features | None = None,
        y: float | None = None,
        weight: float | None = None,
        key: str | None = None,
    ) -> Call[Document]:
        """As if the sample with this number or id had been sent this way."""
        return Call(
            "POST", self._at("correct"), {}, _json(n=n, id=id, x=x, y=y, weight=weight), key
        )

    @route
    def correct_many(
        self, corrections: Iterable[Mapping[str, Any]], *, key: str | None = None
    ) -> Call[Document]:
        return Call("POST", self._at("correct"), {}, Body(encoded(list(corrections))), key)

    @route
    def forget(
        self,
        *,
        n: int | Iterable[int] | None = None,
        id: Id | Iterable[Id] | None = None,
        where: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Call[Document]:
        """As if the samples with these numbers, ids or values had never been sent."""
        body = _json(n=_numbers(n), id=_listed(id), where=where)
        return Call("POST", self._at("forget"), {}, body, key)

    @route
    def configure(self, /, *, key: str | None = None, **settings: Any) -> Call[Document]:
        """Create the model, or change the settings that are named."""
        return Call("PUT", self._at(), {}, Body(encoded(settings)), key)

    @route
    def rebuild(
        self, /, source: str | None = None, *, key: str | None = None, **settings: Any
    ) -> Call[Document]:
        """Learn this model's samples again under other settings, or those of `source`."""
        body = Body(encoded({"from": source or self.name, **settings}))
        return Call("PUT", self._at(), {}, body, key)

    @route
    def compare(self, candidates: Iterable[Mapping[str, Any]] | None = None) -> Call[Document]:
        """The `results` of a replay under other settings, best first. Nothing changes."""
        return Call("POST", self._at("compare"), {}, _json(candidates=_listed(candidates)))

    @route
    def refit(
        self, /, method: str | None = None, *, key: str | None = None, **options: Any
    ) -> Call[Document]:
        """Fit a batch of the model's samples. `options` are the method's."""
        return Call("POST", self._at("refit"), {}, _json(method=method, **options), key)

    @route
    def rollback(self, *, key: str | None = None) -> Call[Document]:
        return Call("POST", self._at("rollback"), key=key)

    @route
    def delete(self, *, key: str | None = None) -> Call[Document]:
        return Call("DELETE", self._at(), key=key)

    @route
    def describe(self, top: int | None = None) -> Call[Document]:
        """Settings, coefficients and warnings; with `top`, of only the weightiest columns."""
        return Call("GET", self._at(), {"top": top})

    @route
    def features(self) -> Call[Document]:
        """The names of its features and of their levels."""
        return Call("GET", self._at("features"))

    @route
    def metrics(self) -> Call[Document]:
        return Call("GET", self._at("metrics"))

    @route
    def samples(self, offset: int = 0, limit: int = 1000) -> Call[Document]:
        return Call("GET", self._at("samples"), {"offset": offset, "limit": limit})

    @route
    def plot(self, feature: str | None = None) -> Call[Document]:
        return Call("GET", self._at("plot"), {"feature": feature})

    @route
    def curve(self, feature: str) -> Call[Document]:
        """The prediction as one feature varies and the rest are average."""
        return Call("GET", self._at("curve"), {"feature": feature})

    @route
    def surface(self, first: str, second: str) -> Call[Document]:
        return Call("GET", self._at("surface"), {"feature": Repeated([first, second])})

    @route
    def members(
        self, search: str = "", *, sort: str | None = None, offset: int = 0, limit: int = 50
    ) -> Call[Document]:
        query = {"search": search, "sort": sort, "offset": offset, "limit": limit}
        return Call("GET", self._at("members"), query)

    @route
    def member(self, member: str) -> Call[Document]:
        return Call("GET", self._at("members", member))

    @route
    def delete_member(self, member: str, *, key: str | None = None) -> Call[Document]:
        return Call("DELETE", self._at("members", member), key=key)

    @route
    def receipt(self, key: str) -> Call[Receipt]:
        """What the write under this key stored. Raises NotFound if there was none."""
        return Call("GET", self._at("receipt"), {"key": key})

    @route
    def export(self) -> Call[bytes]:
        return Call("GET", self._at("export"), raw=True)

    @route
    def restore(
        self, export: bytes, *, replace: bool = False, merge: bool = False, key: str | None = None
    ) -> Call[Document]:
        """Import an export, in place of this model or merged into it."""
        body = Body(export, "application/octet-stream")
        return Call("POST", self._at("import"), {"replace": replace, "merge": merge}, body, key)


def _numbers(n: object) -> list[object] | None:
    if isinstance(n, range) and n and n.step == 1:
        return [{"from": n[0], "to": n[-1]}]
    return _listed(n)


def _listed(values: object) -> list[object] | None:
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        return list(values)
    return None if values is None else [values]
