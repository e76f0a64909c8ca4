"""A request's body, and the options that say how to read it."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from rillfit.errors import Conflict, InvalidInput, NotFound
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change
from rillfit.reading.continuing import resumed
from rillfit.reading.readers import read_body
from rillfit.reading.reading import Batch, Findings
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import Result, computed
from rillfit.service.writes import Outdated

REREAD_BYTES = 1 << 20
STEADY_BYTES = 1 << 18  # an untidy body takes ten times as long; past this, that stalls others
TRIES = 10


class Upload(NamedTuple):
    body: bytes
    content_type: str
    stated: Mapping[str, Any]  # settings given in the query string
    decimal: str | None = None
    columns: Sequence[str] = ()
    header: int | None = None
    piece: str | None = None
    unremembered: Collection[str] = ()  # of `stated`: for this body alone, if the model has samples

    def settings(self, model: Model) -> Settings:
        """Those that the model has once it has learned this body."""
        keys = self.stated.keys() - (self.unremembered if model.n else ())
        return _joined(model.settings, {key: self.stated[key] for key in keys})

    async def served(
        self, lanes: Lanes, name: str, serve: Callable[[Model | None], Awaitable[Result]]
    ) -> Result:
        """`serve` reads the body as a model would, and raises Outdated if that has changed.

        The cached model saves a round trip, but only a current one may refuse the request.
        """
        if len(self.body) < REREAD_BYTES and (cached := lanes.cached(name)):
            with suppress(Outdated, InvalidInput, Conflict, NotFound):
                return await serve(cached)
        for _ in range(TRIES):
            with suppress(Outdated):
                return await serve(await lanes.peek(name))
        raise Outdated

    async def read(self, model: Model, settings: Settings, learning: bool) -> Batch:
        return (await self.examine(model, settings, learning))[0]

    async def examine(
        self, model: Model, settings: Settings, learning: bool, labels: bool = False
    ) -> tuple[Batch, Findings]:
        if self.unremembered and model.n:
            settings = _joined(settings, {key: self.stated[key] for key in self.unremembered})
            vet_change(model, {"target": settings.target})
        reading, findings = resumed(model.reading(learning, settings, self.decimal), self.piece)
        reading = replace(reading, columns=self.columns, header=self.header, labels=labels)
        if settings.features != model.settings.features:
            kinds = {**reading.kinds, **Model(settings).layout.kinds}
            reading = replace(reading, kinds=kinds, only_numbers=False)
        compressed = "parquet" in self.content_type or "arrow" in self.content_type
        arguments, size = (self.body, self.content_type, reading), len(self.body)
        erratic = compressed or size > STEADY_BYTES
        batch = await computed((size,), read_body, *arguments, erratic=erratic)
        return batch, findings


def _joined(current: Settings, stated: dict[str, Any]) -> Settings:
    """Lists and `features` add to those that there are."""
    if not stated:
        return current
    had = current.model_dump(mode="json")
    for key in stated.keys() & {"ignore", "missing_values"}:
        stated[key] = list(dict.fromkeys([*had[key], *stated[key]]))
    if "features" in stated:
        stated["features"] = had["features"] | stated["features"]
    changes = {key: value for key, value in stated.items() if key not in had or value != had[key]}
    wanted = current.changed(changes) if changes else current
    return current if wanted == current else wanted
