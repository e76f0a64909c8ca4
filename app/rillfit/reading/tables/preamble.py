"""The top of a delimited file: its header, and what stands around that."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

import msgspec

from rillfit.errors import InvalidInput
from rillfit.reading.reading import Reading, Shape
from rillfit.reading.tables import lines
from rillfit.reading.tables.splitting import (
    Row,
    Split,
    best_split,
    first_lines,
    has_row_names,
    split_rows,
)
from rillfit.reading.values import is_figure, is_wording, shown, tidy

_COMMENT_MARK = re.compile(r"#+\s+(?!of\b)")  # as NumPy writes a header, but not `# of rooms`


class Preamble(msgspec.Struct):
    shape: Shape
    lines: list[str]  # all before the first row of data
    names: list[str]
    sample: list[list[str]]  # the first rows of data

    def sample_columns(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        width = len(self.names)
        rows = [fields for fields in self.sample if len(fields) == width] or [[""] * width]
        return zip(map(tidy, self.names), zip(*rows, strict=True), strict=True)


def read_preamble(text: Iterable[str], reading: Reading) -> Preamble:
    first = first_lines(text)
    shape = reading.findings and reading.findings.shape
    if shape:
        rows = split_rows(first, shape.separator)
    else:
        split = best_split(first, reading.kinds)
        shape, rows = _shape(split, first, reading), split.rows
    header = next((row.fields for row in rows if row.end == shape.header_line), [])
    names = [*reading.columns] or [""] * shape.row_names + _names(header, reading)
    if not any(names):
        raise _no_header()
    sample = [row.fields for row in rows if row.end > shape.head_lines]
    return Preamble(shape, first[: shape.head_lines], names, sample)


def _shape(split: Split, first: list[str], reading: Reading) -> Shape:
    if not split.rows:
        raise _no_header()
    shape = Shape(split.separator, measured=split.measured)
    row_names = has_row_names(split, first)
    header = _header(split, row_names, reading)
    if header is None:
        above = takewhile(lambda row: not _may_be_data(row, split), split.rows)
        shape.head_lines = max((row.end for row in above), default=0)
    else:
        below = [row for row in split.rows if row.end > header.end]
        shape.header_line = header.end
        shape.head_lines = max(row.end for row in [header, *_subheadings(below, split)])
        shape.row_names = row_names and len(header.fields) == split.width - 1
    for row in takewhile(lambda row: row.end <= shape.head_lines, split.rows):
        if row is not header or reading.columns:
            reading.pass_over(f"line {row.start + 1} ({shown(first[row.start].strip())})")
    return shape


def _may_be_data(row: Row, split: Split) -> bool:
    return len(row.fields) >= split.width and not lines.is_marked(row.fields)


def _header(split: Split, row_names: bool, reading: Reading) -> Row | None:
    """None if there is none, and the user has named the columns."""
    if reading.header:
        for row in split.rows:
            if row.start + 1 == reading.header:
                return row
        raise InvalidInput(
            f"header={reading.header} is not one of the file's first filled lines.", "bad_header"
        )
    data = next((row for row in split.usual if lines.is_data(row.fields, split.measured)), None)
    complete = takewhile(
        lambda row: not data or row.end < data.end, _complete_rows(split, row_names)
    )
    above = [row for row in complete if lines.is_heading(row.fields, split.measured)]
    if reading.columns:
        return _likeliest(above, reading) if above else None
    header = _likeliest(above, reading) if above else _wordiest(split, row_names)
    if above and not _names_the_target(header, reading):
        # Settings may stand above the header as a small table of their own.
        later = (row for row in split.usual if _names_the_target(row, reading))
        header = next(
            (row for row in later if lines.is_heading(row.fields, split.measured)), header
        )
    if _holds_data(header, data, reading):
        raise InvalidInput(
            f"The file has no header: its first line holds data"
            f" ({shown(split.separator.join(header.fields))}). Name the columns, as in"
            f" columns=x,y. If that line does name them, say so with header={header.start + 1}.",
            "needs_columns",
            line=header.start + 1,
        )
    return header


def _complete_rows(split: Split, row_names: bool) -> Iterator[Row]:
    """Those that name every column in use. The first may be an index, which has no name."""
    columns = enumerate(zip(*(row.fields for row in split.usual), strict=True))
    used = [at for at, column in columns if at and not lines.is_blank(column)]
    for row in split.rows:
        fields = ["", *row.fields] if row_names and len(row.fields) < split.width else row.fields
        if all(at < len(fields) and fields[at].strip() for at in used):
            yield row


def _likeliest(headings: list[Row], reading: Reading) -> Row:
    """Of the headings above the data: one with the target, or else the top of the last run."""
    headings = [row for row in headings if not lines.is_marked(row.fields)] or headings
    run = [headings[-1]]
    for row in reversed(headings[:-1]):
        if row.end != run[0].start or len(row.fields) != len(run[0].fields):
            break
        run.insert(0, row)
    named = (row for row in chain(run, headings) if _names_the_target(row, reading))
    plain = (row for row in chain(run, reversed(headings)) if not lines.is_units(row.fields))
    return next(chain(named, plain), run[0])


def _wordiest(split: Split, row_names: bool) -> Row:
    """Where none is plainly a heading: the first complete row, or one above with more words."""
    rows = [row for row in split.rows if not row.fields[0].startswith("# ")] or split.rows
    last = next((row for row in _complete_rows(split, row_names) if row in rows), rows[0])
    return max(rows[rows.index(last) :: -1], key=lambda row: sum(map(is_wording, row.fields)))


def _names_the_target(row: Row, reading: Reading) -> bool:
    return reading.target.casefold() in (tidy(field).casefold() for field in row.fields)


def _holds_data(header: Row, data: Row | None, reading: Reading) -> bool:
    """Names may be numbers too, if the model has them, or they are years or count from 0."""
    if header is not data and not all(map(is_figure, header.fields)):
        return False
    names = [name for name in map(tidy, header.fields) if name]
    if any(name in reading.kinds for name in names):
        return False
    if not _names_the_target(header, reading):
        return True
    figures = [name for name in names if is_figure(name)]
    counts = figures == [str(number) for number in range(len(figures))]
    years = all(re.fullmatch(r"(19|20)\d\d(\D.*)?", name) for name in figures)
    return not (counts or years or is_wording(reading.target))


def _subheadings(below: list[Row], split: Split) -> Iterator[Row]:
    """Rows of units. One word under the header is more likely a faulty value."""
    for row in below[:-1]:
        fields = row.fields
        words = sum(is_wording(fields[at]) for at in split.measured if at < len(fields))
        lettered = any(map(str.isalpha, "".join(fields)))
        is_units = lines.is_units(fields) or (words > 1 and len(set(fields)) > 1 and lettered)
        is_rule = not "".join(fields).strip("-=+: ") and "---" in "".join(fields)
        if not (is_rule or (is_units and lines.is_heading(fields, split.measured))):
            return
        yield row


def _names(header: list[str], reading: Reading) -> list[str]:
    names = [name.strip() for name in header]
    if names and names[0] not in reading.kinds and (mark := _COMMENT_MARK.match(names[0])):
        names[0] = names[0][mark.end() :]
    return names


def _no_header() -> InvalidInput:
    return InvalidInput(
        "The table has no header. Start it with a line of column names.", "bad_header"
    )
