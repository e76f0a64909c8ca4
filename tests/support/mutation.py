"""Damage to an export that its checksum does not show."""

import math
import struct
import zlib

import numpy as np
from msgspec import msgpack

NUMBERS = [math.nan, math.inf, -math.inf, -1.0, 0.0, 0.5, 3.0, 1e4, -1e9, 1e9, 1e300]
COUNTS = [-1, 0, 1, 2, 5, 10**5, 10**9, 2**62]


def opened(file):
    """The export as nested lists and dicts, with its snapshot and records unpacked too."""
    tree = msgpack.decode(file[16:])
    tree["snapshot"] = msgpack.decode(tree["snapshot"])
    tree["checkpoint"] = msgpack.decode(tree["checkpoint"]) if tree.get("checkpoint") else {}
    tree["entries"] = [[end, msgpack.decode(data)] for end, data in tree["entries"]]
    return tree


def sealed(tree, like):
    entries = [[end, msgpack.encode(record)] for end, record in tree["entries"]]
    states = {key: msgpack.encode(tree[key]) for key in ("snapshot", "checkpoint") if tree[key]}
    body = msgpack.encode({**states, "entries": entries, "revisions": tree.get("revisions", [])})
    return like[:12] + struct.pack("<I", zlib.crc32(body)) + body


def mutated(file, random, part="snapshot"):
    """The file with one value changed, and words for the change."""
    tree = opened(file)
    places = list(_places(tree[part], part))
    if random.random() < 0.2:
        places = [(entry, 0, "end") for entry in tree["entries"]]
        places += [place for entry in tree["entries"] for place in _places(entry[1], "record")]
    parent, key, path = random.choice(places)
    parent[key], change = _changed(parent[key], random)
    return sealed(tree, file), f"{path}: {change}"


def _is_array(node):
    return isinstance(node, list) and [type(part) for part in node] == [list, bytes]


def _places(node, path):
    keys = list(node) if isinstance(node, dict) else range(len(node))[:10]
    for key in keys:
        child, place = node[key], (node, key, f"{path}.{key}")
        yield from [place] * (5 if _is_array(child) else 1)
        if isinstance(child, dict | list) and not _is_array(child):
            yield from _places(child, place[2])


def _changed(value, random):
    if _is_array(value):
        return _changed_array(*value, random)
    match value:
        case bool():
            new = not value
        case int():
            new = random.choice([*COUNTS, value + 1, value - 1])
        case float() | None:
            new = random.choice(NUMBERS)
        case bytes() if value:
            at = random.randrange(len(value))
            new = value[:at] + bytes([random.randrange(7)]) + value[at + 1 :]
        case str():
            new = random.choice(["", "a", "city", value.replace("1", "2"), value[:-1]])
        case list():
            new = random.choice([[], value[1:], value * 2, value[::-1]])
        case _:
            new = random.choice([None, {}])
    return new, repr(new)[:80]


def _changed_array(shape, data, random):
    size = math.prod(shape)
    if not size or len(data) != 8 * size or random.random() < 0.25:
        shape = [*shape]
        axis = random.randrange(len(shape))
        shape[axis] = random.choice([0, 1, shape[axis] + 1, max(shape[axis] - 1, 0)])
        shape = random.choice([shape, shape, shape[1:], [*shape, 1], [10**9, 0], [0, 10**9]])
        return [shape, np.resize(np.frombuffer(data, "u1"), 8 * math.prod(shape)).tobytes()], shape
    array, number = np.frombuffer(data).copy(), random.choice(NUMBERS)
    at = random.choice([slice(None), random.randrange(size), random.randrange(min(size, 16))])
    array[at] = number
    return [shape, array.tobytes()], f"[{at}] = {number}"


def exercise(model, rows):
    """The responses to all that can be done with a model."""
    yield model.get()
    yield model.post("/predict", {"x": rows[0]["x"] | {"a": None}}, _explain=True)
    yield model.post("/observe", [*rows, {"x": {"city": "new", "c": 1}, "y": 1}])
    yield model.post("/predict", [{"x": row["x"]} for row in rows])
    for route in "/metrics", "/samples", "/plot", "/export":
        yield model.get(route)
    yield model.client.get("/models", params={"search": model.name})
    yield model.post("/refit")
    yield model.post("/refit", {"method": "ridge", "last": 20})
    yield model.post("/rollback")
    yield model.put_from(model)
