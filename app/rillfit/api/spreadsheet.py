"""Samples as CSV that a spreadsheet will not run."""

import csv
import io

from rillfit import limits
from rillfit.errors import TooLarge
from rillfit.reports.description import distinct
from rillfit.reports.replies import Sample, Value

FORMULA_STARTS = tuple("=+-@\t\r＝＋－＠")


def samples_csv(samples: list[Sample]) -> str:
    names = list(dict.fromkeys(name for sample in samples for name in sample.x))
    if len(names) * len(samples) > limits.TABLE_CELLS:
        raise TooLarge("These samples are too sparse for CSV. Ask for JSON, or lower the limit.")
    text = io.StringIO()
    # Quoting all text keeps a semicolon from starting a cell, where that is the separator.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    ids = ["id"] if any(sample.id for sample in samples) else []
    writer.writerow(map(_inert, distinct(["n", *names, "y", "weight", "outlier", *ids])))
    for sample in samples:
        values = (_inert(sample.x.get(name, "")) for name in names)
        row = [sample.n, *values, sample.y, sample.weight, int(sample.outlier)]
        writer.writerow([*row, _inert(sample.id)] if ids else row)
    return text.getvalue()


def _inert(value: Value) -> Value:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
