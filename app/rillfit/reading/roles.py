"""What a row holds besides its features: which name plays each role, and how it is read."""

import difflib
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Literal, Protocol, Self

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, Floats, Mask
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.assembly import dense_block
from rillfit.reading.columns.cells import Cells, Column
from rillfit.reading.names import spelled
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import shown, text_fault

Role = Literal["target", "weight", "id", "own_id"]  # a late label's id, and a sample's own
Names = dict[Role, str]  # the name that plays each role

SAMPLE_KEYS = frozenset({"x", "y", "weight", "id"})
_NAMES_SHOWN = 30


class Submission(Protocol):
    """Rows as their reader holds them, with each role's values apart from the features."""

    rows: Sequence[int]  # their numbers in messages
    names: Names  # of the roles that these rows have

    def features(self, reading: Reading) -> Block: ...
    def column(self, role: Role, kind: Kind, reading: Reading) -> Column: ...
    def raw(self, role: Role) -> Sequence[object]: ...
    def only(self, kept: Mask) -> Self: ...


def of_flat_row(names: Collection[str], reading: Reading) -> Names:
    """For a flat row or a table. One to learn has an id only if it is a late label."""
    if not reading.learning:
        taken = "id" in reading.kinds or "id" in reading.ignore or reading.target == "id"
        return {} if taken else {"id": "id"}
    if "id" in names and reading.target != "id":
        label = of_sample(names, reading)
        label["id"] = "id"
        others = set(names).difference(label.values())
        if (
            reading.labels
            or not others
            or (others <= reading.ignore and "id" not in reading.ignore)
        ):
            return label
    target = reading.target if reading.target in names else spelled(reading.target, names, reading)
    if reading.weight:
        return {"target": target, "weight": spelled(reading.weight, names, reading)}
    return {"target": target}


def of_sample(names: Collection[str], reading: Reading) -> Names:
    """For the keys beside "x", where the target and the weight may go by either name."""
    if not reading.learning:
        return {"id": "id"}
    target = reading.target
    if target not in names:
        target = "y" if "y" in names else spelled(target, names, reading)
        target = target if target in names else "y"
    weight = reading.weight if reading.weight and reading.weight in names else "weight"
    return {"target": target} if weight == target else {"target": target, "weight": weight}


def in_messages(role: Role, reading: Reading) -> str:
    """For JSON rows, each of which may use another name."""
    if role == "target":
        return reading.target
    return reading.weight if role == "weight" and reading.weight else role


def passed_over(reading: Reading) -> frozenset[str]:
    """Names that are no features, wherever they stand."""
    if reading.learning:
        return reading.ignore
    labels = [name for name in (reading.target, reading.weight) if name]
    return reading.ignore.union([name for name in labels if name not in reading.kinds])


def read_batch(source: Submission, reading: Reading) -> Batch:
    """Rows with no target are left out before anything else is read, so they leave no trace."""
    targets = NO_FLOATS
    skipped: Sequence[int] = ()
    if reading.learning:
        column = source.column("target", Kind.NUMBER, reading)
        targets = np.array(column.values, np.float64)
        if not column.complete and (missing := np.isnan(targets)).any():
            skipped = np.flatnonzero(missing).tolist()
            source, targets = source.only(~missing), targets[~missing]
            if not source.rows:
                return Batch(dense_block({}, 0), skipped=skipped)
    batch = Batch(source.features(reading))
    batch.block.targets = targets
    if "weight" in source.names:
        batch.block.weights = _weights(source, reading)
    if "id" in source.names:
        batch.ids = _ids(source, "id", reading)
    if "own_id" in source.names:
        batch.own_ids = _ids(source, "own_id", reading)
    if skipped or source.rows[0] > 1:
        batch.skipped, batch.row_numbers = skipped, source.rows
    return batch


def bad_row(row: int, fault: str) -> InvalidInput:
    return InvalidInput(f"Row {row}{fault}", code="bad_row", row=row)


def no_target(names: Collection[str], reading: Reading) -> InvalidInput:
    found = ", ".join(map(shown, islice(names, _NAMES_SHOWN)))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    by_lower = {name.lower(): name for name in islice(names, 2000) if not text_fault(name)}
    nearest = difflib.get_close_matches(reading.target.lower(), by_lower, n=1)
    hint = f" Did you mean {shown(by_lower[nearest[0]])}?" if nearest else ""
    return InvalidInput(
        f"There is no target {shown(reading.target)}. Found: {found or 'nothing'}{more}.{hint}"
        " Add it, or name the column to learn with target=NAME.",
        code="no_target",
        column=reading.target,
        found=[*islice(names, _NAMES_SHOWN)],
    )


def _weights(source: Submission, reading: Reading) -> Floats:
    name = source.names["weight"]
    without_sentinels = msgspec.structs.replace(reading, missing_values=(), weight=name)
    weights = np.array(source.column("weight", Kind.NUMBER, without_sentinels).values, np.float64)
    weights[np.isnan(weights)] = 1.0
    for position in np.flatnonzero(~are_weights(weights))[:1]:
        bounds = f"{limits.SMALLEST_WEIGHT:g} to {limits.LARGEST_WEIGHT:g}"
        cells = Cells(name, [float(weights[position])], [source.rows[position]])
        raise cells.refusal(0, f"is not a weight. Use 0, or a number from {bounds}.")
    return NO_FLOATS if (weights == 1).all() else weights


def are_weights(numbers: Floats) -> Mask:
    within = (numbers >= limits.SMALLEST_WEIGHT) & (numbers <= limits.LARGEST_WEIGHT)
    return np.asarray(within | (numbers == 0))


def plain_ids(cells: Sequence[object]) -> list[str] | None:
    """At once, unless one of them needs a closer look."""
    if not {str, int}.issuperset(map(type, cells)):
        return None
    ids = [*map(str.strip, map(str, cells))]
    short = max(map(len, ids), default=0) <= limits.NAME_LENGTH
    return ids if short and all(ids) and "".join(ids).isascii() else None


def _ids(source: Submission, role: Role, reading: Reading) -> list[str]:
    if len(source.rows) > reading.most_ids:
        raise TooLarge(f"A request takes at most {reading.most_ids:,} ids. Split it.")
    cells = Cells("id", source.raw(role), source.rows)
    if (ids := plain_ids(cells.raw)) is not None:
        return ids
    ids = []
    for position, cell in enumerate(cells.raw):
        if cell is None:
            raise bad_row(cells.rows[position], " has no id. Give every row one, or none.")
        if type(cell) not in (str, int):
            raise cells.refusal(position, "is not an id. Use text or a whole number.")
        ids.append(str(cell).strip())
        if fault := text_fault(ids[-1]):
            raise cells.refusal(position, f"{fault}. Use another id.")
    return ids
