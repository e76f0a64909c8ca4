"""JSON samples that name different numbers in "x", taken apart with no object for an entry.

Making and freeing those objects would take most of a sparse model's time. What is lifted out of the
text is only cut here: the JSON parser reads the names, the scanner the numbers, and the general
reader all that is left. Whatever is unusual gives None.
"""

import re
from typing import NamedTuple, TypeGuard

import msgspec
import numpy as np
from msgspec.structs import replace

from rillfit import limits
from rillfit.arrays import Floats, Indices, Slots
from rillfit.compiled import inlined, uncounted
from rillfit.errors import RillfitError
from rillfit.reading.objects.documents import document_of, occurrences, values_in
from rillfit.reading.objects.records import records_batch
from rillfit.reading.objects.sparse import plain_block
from rillfit.reading.quick.scanning import Rows, Text, byte_at, scanned
from rillfit.reading.reading import Batch, Reading

_OPENING = re.compile(rb'"x": ?\{')
_QUOTE, _BACKSLASH, _COLON, _COMMA, _CLOSING, _SPACE = b'"\\:,} '
_IN_NUMBER = np.array([byte in b"0123456789+-.eE" for byte in range(256)])
_FNV_PRIME = 0x100000001B3
_LONGEST_SEARCH = 200  # only names that were chosen to collide take more steps


class _Lifted(NamedTuple):
    rest: bytes  # the text, with each "x" empty
    names: list[str]  # in order of arrival
    starts: Indices  # this and the next two are as in a sparse block
    slots: Slots
    values: Floats


class _Parts(NamedTuple):
    rest: Text
    numbers: Text  # each followed by a comma
    keys: Slots  # where each entry's starts and stops in the text, with its quotes
    starts: Indices


def lifted_batch(body: bytes, in_lines: bool, reading: Reading) -> Batch | None:
    opening = _OPENING.search(body, 0, limits.SMALL_BODY_BYTES)
    if not opening or reading.labels:
        return None
    if values_in(body) > reading.most_cells or not (lifted := _lifted(body, opening[0])):
        return None
    rest, names, starts, slots, values = lifted
    try:
        records = document_of(rest, in_lines, reading)
        block = plain_block(names, starts, slots, values, reading)
        if not (block and _each_has_an_empty_x(records, block.rows)):
            return None
        batch = records_batch(records, reading)
    except RillfitError:
        return None
    if batch.skipped or occurrences(rest, '"x"') > block.rows:
        return None
    batch.block = replace(block, targets=batch.block.targets, weights=batch.block.weights)
    return batch


def _each_has_an_empty_x(records: object, count: int) -> TypeGuard[list[object]]:
    if not isinstance(records, list) or {*map(type, records)} != {dict}:
        return False
    return [record.get("x") for record in records] == [{}] * count


def _lifted(body: bytes, opening: bytes) -> _Lifted | None:
    text, most = np.frombuffer(body, np.uint8), occurrences(body, ":")
    keys, starts = np.empty((most, 2), np.int32), np.zeros(most + 1, np.int64)
    parts = _Parts(np.empty_like(text), np.empty_like(text), keys, starts)
    rows, rest_size, numbers_size = _cut(text, np.frombuffer(opening, np.uint8), parts)
    if not (entries := int(starts[rows])):
        return None
    numbers, starts = parts.numbers[:numbers_size].tobytes(), starts[: rows + 1].copy()
    values = scanned(Rows(numbers, 0, numbers_size - 1, [b","]), [[0]], entries)
    latest = np.full(2 << min(entries, 2 * limits.SGD_COLUMNS).bit_length(), -1, np.int32)
    slots, listed = np.empty(entries, np.int32), np.empty_like(text)
    if not (values and (size := _number_keys(text, keys, starts, latest, slots, listed))):
        return None
    try:
        names = msgspec.json.decode(b"[%b]" % listed[: size - 1].tobytes())
    except ValueError:
        return None
    if b"\\" in body and len(set(names)) < len(names):  # one name is escaped in two ways
        return None
    return _Lifted(parts.rest[:rest_size].tobytes(), names, starts, slots, values.groups[0])


@uncounted
def _cut(text: Text, opening: Text, parts: _Parts) -> tuple[int, int, int]:
    """Gives the count of rows, or else 0, and the sizes of the rest and of the numbers."""
    at = matched = rows = entries = rest_size = numbers_size = 0
    while at < len(text):
        parts.rest[rest_size] = text[at]
        matched = matched + 1 if text[at] == opening[matched] else 0
        at, rest_size = at + 1, rest_size + 1
        if matched < len(opening):
            continue
        more = byte_at(text, at) != _CLOSING
        while more:
            start = _after_spaces(text, at)
            stop = _after_key(text, start)
            if byte_at(text, start) != _QUOTE or byte_at(text, stop) != _COLON:
                return 0, 0, 0
            parts.keys[entries, 0], parts.keys[entries, 1] = start, stop
            at = _after_spaces(text, stop + 1)
            while _IN_NUMBER[byte_at(text, at)]:
                parts.numbers[numbers_size] = text[at]
                at, numbers_size = at + 1, numbers_size + 1
            parts.numbers[numbers_size] = _COMMA
            more = byte_at(text, at) == _COMMA
            if not more and byte_at(text, at) != _CLOSING:
                return 0, 0, 0
            at, numbers_size, entries = at + more, numbers_size + 1, entries + 1
        rows, matched = rows + 1, 0
        parts.starts[rows] = entries
    return rows, rest_size, numbers_size


@inlined
def _after_spaces(text: Text, at: int) -> int:
    while byte_at(text, at) == _SPACE:
        at += 1
    return at


@inlined
def _after_key(text: Text, start: int) -> int:
    at = start + 1
    while at < len(text) and text[at] != _QUOTE:
        at += 2 if text[at] == _BACKSLASH else 1
    return at + 1


@uncounted
def _number_keys(
    text: Text, keys: Slots, starts: Indices, latest: Slots, slots: Slots, listed: Text
) -> int:
    """Give each entry its slot, and list each key once. `latest` is a hash table of entries.

    Gives the size of the list, or 0 if a row repeats a key.
    """
    size = count = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place = _place_of(text, keys, entry, latest)
            if place < 0 or latest[place] >= starts[row]:
                return 0
            if latest[place] >= 0:
                slots[entry] = slots[latest[place]]
            else:
                slots[entry], count = count, count + 1
                for at in range(keys[entry, 0], keys[entry, 1]):
                    listed[size], size = text[at], size + 1
                listed[size], size = _COMMA, size + 1
            latest[place] = entry
    return size


@inlined
def _place_of(text: Text, keys: Slots, entry: int, latest: Slots) -> int:
    """Where the table has this entry's key, or else room for it, or else -1."""
    start, length, code = keys[entry, 0], keys[entry, 1] - keys[entry, 0], 1
    for at in range(start, start + length):
        code = (code ^ text[at]) * _FNV_PRIME
    for step in range(_LONGEST_SEARCH):
        place = ((code ^ code >> 32) + step * (step + 1) // 2) & (len(latest) - 1)
        if latest[place] < 0:
            return place
        other, alike = keys[latest[place], 0], 0
        while alike < length and text[other + alike] == text[start + alike]:
            alike += 1
        if alike == length:
            return place
    return -1
