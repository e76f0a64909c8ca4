"""A request's body, and the options that say how to read it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from rillfit.errors import Conflict, InvalidInput, NotFound
from rillfit.model.model import Model
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.reading.continuing import resumed
from rillfit.reading.readers import read_body
from rillfit.reading.reading import Batch, Findings
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import Result, computed
from rillfit.service.writes import Outdated

REREAD_BYTES = 1 << 20
TRIES = 10


class Upload(NamedTuple):
    body: bytes
    content_type: str
    stated: Mapping[str, Any]  # settings given in the query string
    decimal: str | None = None
    columns: Sequence[str] = ()
    header: int | None = None
    piece: str | None = None

    def settings(self, model: Model) -> Settings:
        """Lists and `features` add to what the model has.

        One with samples cannot remember more `missing_values`, as it may have learned them. They
        then hold for this body alone.
        """
        current = model.settings
        if not self.stated:
            return current
        had, stated = current.model_dump(mode="json"), dict(self.stated)
        for key in "ignore", "missing_values":
            stated[key] = list(dict.fromkeys([*had[key], *stated.get(key, ())]))
        stated["features"] = had["features"] | stated.get("features", {})
        if model.n:
            del stated["missing_values"]
        changes = {key: value for key, value in stated.items() if value != had.get(key)}
        wanted = current.changed(changes) if changes else current
        return current if wanted == current else wanted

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
        reading, findings = resumed(model.reading(learning, settings, self.decimal), self.piece)
        reading = replace(reading, columns=self.columns, header=self.header, labels=labels)
        if settings.features != model.settings.features:
            kinds = {**reading.kinds, **Model(settings).layout.kinds}
            reading = replace(reading, kinds=kinds, only_numbers=False)
        if missing := self.stated.get("missing_values"):
            checked = DEFAULTS.changed({"missing_values": missing}).missing_values
            reading = replace(reading, missing_values=[*settings.missing_values, *checked])
        compressed = "parquet" in self.content_type or "arrow" in self.content_type
        arguments = self.body, self.content_type, reading
        batch = await computed((len(self.body),), read_body, *arguments, erratic=compressed)
        return batch, findings
