"""The first lines of a delimited file, split by the separator that fits them best."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from rillfit.reading.tables import lines
from rillfit.reading.values import is_figure, is_wording, tidy

_SEPARATORS = "\t;,| "  # a tie goes to the earlier, which is the less likely inside a value
_SAMPLE_LINES = 64  # besides comments
_MOST_LINES = 2000
_SAMPLE_CHARACTERS = 1 << 16
_FEWEST_LINES = 8
# More rows and columns would tell headings from data more surely, and slow every small request.
_TELLING_ROWS, _TELLING_COLUMNS = 5, 32


class Row(NamedTuple):
    start: int  # the lines before it
    end: int
    fields: list[str]


class Split(NamedTuple):
    """The first lines, as one separator divides them."""

    separator: str
    rows: list[Row]
    width: int  # that of most rows with numbers or dates
    usual: list[Row]  # the rows of that width
    measured: list[int]


def first_lines(text: Iterable[str]) -> list[str]:
    """The lines that settle how a file is laid out."""
    first: list[str] = []
    size = count = 0
    for line in islice(text, _MOST_LINES):
        first.append(line)
        if not line.startswith("#"):
            size, count = size + len(line), count + 1
        if count == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and count >= _FEWEST_LINES):
            break
    return first


def separator_of(first: list[str]) -> str:
    return best_split(first).separator


def shows_data(first: list[str]) -> bool:
    """Whether these lines end in what may be a row of data."""
    split = best_split(first)
    rows = split.rows[1:]
    return (
        bool(rows) and not lines.is_marked(rows[-1].fields) and any(map(is_figure, rows[-1].fields))
    )


def trimmed(text: Iterable[str], separator: str) -> Iterable[str]:
    """The lines for `csv.reader`, which would take a last space for an empty field."""
    return (line.rstrip() + "\n" for line in text) if separator == " " else text


def best_split(first: list[str], features: Collection[str] = ()) -> Split:
    stated = first[0].strip('\r\n"').lower() if first else ""
    if stated.startswith("sep=") and stated[4:5] and stated[4] in _SEPARATORS:
        return _split(["\n", *first[1:]], stated[4])
    whole = "".join(line for line in first if not line.startswith("#"))
    splits = [_split(first, mark) for mark in _SEPARATORS.strip(" ") if mark in whole]
    if len(splits) > 1:
        most = max(len(split.usual) for split in splits)
        close = [split for split in splits if 2 * len(split.usual) > most]
        splits = [split for split in close if _is_headed(split, first)] or splits
    best = max(splits, key=lambda split: len(split.usual), default=None)
    is_usual = best and best.usual and 2 * len(best.usual) >= whole.count("\n")
    if best and is_usual and _is_headed(best, first):
        return best
    spaced = _split(first, " ")
    one_name = any(tidy(line) in features for line in first[:1])
    if spaced.measured and not one_name:
        explains_more = not best or 2 * len(best.usual) < len(spaced.usual)
        is_bare = len(spaced.usual) == len(spaced.rows) and all(
            map(is_figure, spaced.usual[0].fields)
        )
        rivals = len(best.usual) + _is_headed(best, first) if best else 0
        as_regular = len(spaced.usual) >= rivals
        if (as_regular and _is_headed(spaced, first)) or (explains_more and is_bare):
            return spaced
    return best if best and best.usual else _split(first, ",")


def _is_headed(split: Split, first: list[str]) -> bool:
    if not split.measured:
        return 2 * len(split.usual) > len(split.rows)
    widths = (split.width, split.width - has_row_names(split, first))
    above = (row for row in split.rows if row.end < split.usual[-1].end)
    rows = (row.fields for row in above if len(row.fields) in widths)
    return any(lines.has_wording(fields, split.measured) for fields in rows)


def _split(first: list[str], separator: str) -> Split:
    rows = split_rows(first, separator)
    below_comments = [*dropwhile(lambda row: lines.is_marked(row.fields), rows)] or rows
    plain = [row for row in below_comments if not row.fields[0].startswith("# ")]
    counts = Counter(len(row.fields) for row in plain if len(row.fields) > 1)
    rivals = plain if len(counts) > 1 else ()
    figured = Counter(len(row.fields) for row in rivals if any(map(is_figure, row.fields)))
    width = max(counts, key=lambda width: (figured[width], width * counts[width]), default=1)
    usual = [row for row in plain if len(row.fields) == width > 1]
    fullest = sorted(usual, key=lambda row: (row.fields.count(""), -row.end))[:_TELLING_ROWS]
    columns = enumerate(zip(*(row.fields for row in fullest), strict=True))
    measured = (position for position, column in columns if any(map(is_figure, column)))
    return Split(separator, rows, width, usual, [*islice(measured, _TELLING_COLUMNS)])


def split_rows(first: list[str], separator: str) -> list[Row]:
    # A stray quote in a comment must not swallow the lines after it.
    text = (
        line.replace('"', "'") if line.startswith("# ") and line.count('"') % 2 else line
        for line in first
    )
    reader = csv.reader(trimmed(text, separator), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    start = 0
    with suppress(csv.Error):  # the wrong separator can make a field too long
        for fields in reader:
            if separator == " " and fields[:1] == ["#"]:
                fields[:2] = [" ".join(fields[:2])]
            if not lines.is_blank(fields):
                rows.append(Row(start, reader.line_num, fields))
            start = reader.line_num
    return rows


def has_row_names(split: Split, first: list[str]) -> bool:
    """R writes one name fewer than there are fields, and starts each row with its own name."""
    if not split.usual or not any(row.fields[-1] for row in split.usual):
        return False
    above = [row for row in split.rows if row.end < split.usual[0].end]
    if not above or len(above[-1].fields) != split.width - 1:
        return False
    if any(lines.is_heading(row.fields, split.measured) for row in split.usual[:1]):
        return False
    if all(first[row.start].startswith('"') for row in [above[-1], *split.usual]):
        return True
    # Unquoted, the extra field could be half of a number with a decimal comma, or of a date.
    labels = [row.fields[0] for row in split.usual]
    plain = all(label.isdigit() or is_wording(label) for label in labels)
    return split.separator != "," and split.width > 2 and plain and len(set(labels)) == len(labels)
