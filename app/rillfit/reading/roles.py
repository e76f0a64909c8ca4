"""What a row holds besides its features: target, weight and id."""

import difflib
from collections.abc import Collection, Sequence
from itertools import islice

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.design.block import NO_FLOATS
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.columns import Cells
from rillfit.reading.reading import Reading
from rillfit.reading.values import shown, text_fault

_NAMES_SHOWN = 30


def is_late_label(names: Collection[str], reading: Reading) -> bool:
    """Whether a row to learn holds an id and no feature."""
    if not reading.learning or "id" not in names or reading.target == "id":
        return False
    known = {"id", *label_names(names, reading)}
    ignored = () if "id" in reading.ignore else reading.ignore
    return all(name in known or name in ignored for name in names)


def label_names(names: Collection[str], reading: Reading) -> tuple[str, str | None]:
    """The target and weight of a sample or a late label, which may go by either name."""
    target = reading.target if reading.target in names else "y"
    weight = reading.weight if reading.weight in names else "weight"
    return target, None if weight == target else weight


def names_prediction_id(reading: Reading) -> bool:
    """Whether the `id` column of a flat row asks for the row to be remembered."""
    taken = "id" in reading.kinds or "id" in reading.ignore or reading.target == "id"
    return not (reading.learning or taken)


def passed_over(reading: Reading) -> frozenset[str]:
    """Names that are no features, wherever they stand."""
    if reading.learning:
        return reading.ignore
    labels = [name for name in (reading.target, reading.weight) if name]
    return reading.ignore.union([name for name in labels if name not in reading.kinds])


def no_target(names: Collection[str], reading: Reading) -> InvalidInput:
    found = ", ".join(map(shown, islice(names, _NAMES_SHOWN)))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    by_lower = {name.lower(): name for name in islice(names, 2000) if not text_fault(name)}
    nearest = difflib.get_close_matches(reading.target.lower(), by_lower, n=1)
    hint = f" Did you mean {shown(by_lower[nearest[0]])}?" if nearest else ""
    return InvalidInput(
        f"There is no target {shown(reading.target)}. Found: {found or 'nothing'}{more}.{hint}"
        " Add it, or name the column to learn with target=NAME."
    )


def for_weights(reading: Reading, name: str) -> Reading:
    """Sentinels do not apply to weights."""
    return msgspec.structs.replace(reading, missing_values=(), weight=name)


def checked_weights(name: str, values: Sequence[float] | Floats, rows: Sequence[int]) -> Floats:
    weights = np.array(values, np.float64)
    weights[np.isnan(weights)] = 1.0
    outside = (weights < limits.SMALLEST_WEIGHT) | (weights > limits.LARGEST_WEIGHT)
    for position in np.flatnonzero(outside & (weights != 0))[:1]:
        bounds = f"{limits.SMALLEST_WEIGHT:g} to {limits.LARGEST_WEIGHT:g}"
        cells = Cells(name, [float(weights[position])], [rows[position]])
        raise cells.refusal(0, f"is not a weight. Use 0, or a number from {bounds}.")
    return NO_FLOATS if (weights == 1).all() else weights


def read_ids(raw: Sequence[object], rows: Sequence[int]) -> list[str]:
    if len(raw) > limits.IDS_PER_REQUEST:
        raise TooLarge(f"A request takes at most {limits.IDS_PER_REQUEST:,} ids. Split it.")
    cells = Cells("id", raw, rows)
    ids = []
    for position, cell in enumerate(raw):
        if cell is None:
            raise InvalidInput(f"Row {rows[position]} has no id. Give every row one, or none.")
        if type(cell) not in (str, int):
            raise cells.refusal(position, "is not an id. Use text or a whole number.")
        ids.append(str(cell).strip())
        if fault := text_fault(ids[-1]):
            raise cells.refusal(position, f"{fault}. Use another id.")
    return ids
