"""A model's whole state as bytes: for each part, a kind, a version and named arrays."""

from functools import lru_cache
from itertools import chain
from typing import Annotated, Any

import msgspec

from rillfit import limits
from rillfit.design.bases import Spline
from rillfit.design.layout import Growth, Layout, Step
from rillfit.errors import Conflict
from rillfit.formats import format1
from rillfit.formats.codec import MANY_NAMES, Packed, encode, unpacked
from rillfit.formats.upgrades import upgraded
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.model.timeline import EVENTS, Event

FORMAT = 2


class StoredPart(msgspec.Struct):
    kind: str
    version: int
    arrays: Annotated[dict[str, float | Packed], MANY_NAMES]


class Snapshot(msgspec.Struct):
    """`format` is the version of these fields. Format 1 has only the first two of them."""

    settings: str
    history: Growth
    format: int = 1
    events: Annotated[list[Event], msgspec.Meta(max_length=EVENTS)] = []
    parts: Annotated[list[StoredPart], MANY_NAMES] = []


_decode = msgspec.msgpack.Decoder(Snapshot).decode
_settings_of = lru_cache(16)(Settings.model_validate_json)  # many models share theirs


def dump(model: Model) -> bytes:
    """Until its first sample, a model is all in its settings, so no part is stored."""
    parts: list[Any] = [
        {"kind": part.kind, "version": part.version, "arrays": part.dump()}
        for part in (model.parts() if model.newest_number else ())
    ]
    settings, history = model.settings.model_dump_json(), model.layout.history
    return encode(Snapshot(settings, history, FORMAT, model.timeline.events, parts))


def load(data: bytes) -> Model:
    return _model(_decode(data), data)


def load_untrusted(data: bytes) -> Model:
    """Raises ValueError, LookupError or the like unless kernels can trust the state."""
    _check_outline(snapshot := _decode(data))
    model = _model(snapshot, data)
    for part in model.parts():
        part.check()
    return model


def _model(snapshot: Snapshot, data: bytes) -> Model:
    if snapshot.format > FORMAT:
        raise Conflict(f"The model is stored in format {snapshot.format}. Upgrade Rillfit.")
    model = Model(_settings_of(snapshot.settings), snapshot.history)
    if snapshot.format == 1:
        model.timeline.events, by_kind = format1.split(data)
        for part in model.parts():  # a part or an array that is newer starts blank
            if part.kind in by_kind:
                part.load(part.dump() | upgraded(part, *by_kind[part.kind]))
        return model
    model.timeline.events = snapshot.events
    stored: dict[str, list[StoredPart]] = {}
    for saved in snapshot.parts:
        stored.setdefault(saved.kind, []).append(saved)
    for part in model.parts() if stored else ():
        saved = stored[part.kind].pop(0)  # those of one kind are taken in their order
        arrays = {name: unpacked(array) for name, array in saved.arrays.items()}
        part.load(upgraded(part, saved.version, arrays))
    return model


def _check_outline(snapshot: Snapshot) -> None:
    """Before loading, as a short history of crossed features can spell a vast layout."""
    settings, history = Settings.model_validate_json(snapshot.settings), snapshot.history
    placed = chain(history.numbers, *history.knots.values())  # knots may pass the data
    if not all(abs(number) <= 1e3 * limits.MAGNITUDE for number in placed):
        raise ValueError("an origin or a knot is out of range")
    for name, knots in history.knots.items():
        spec = settings.features.get(name)
        if isinstance(spec, Spline) and isinstance(spec.knots, int) and len(knots) != spec.knots:
            raise ValueError("a spline's knots are miscounted")
    steps = list(map(Step, history.changes, history.texts, history.numbers))
    if not settings.allows(Layout(settings.recipe()).width_with(steps)):
        raise ValueError("it has more columns than a model may")
