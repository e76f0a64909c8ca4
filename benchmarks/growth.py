"""Every other route and path, at a usual size and at ten times it."""

import io
import json
import random
from functools import partial

import numpy as np

from benchmarks import harness
from benchmarks.bulk import batches, in_batches, new_name, observe_seconds
from benchmarks.harness import CSV, as_csv, as_dicts, as_frame, linear_data, post, seconds_of, times

USUAL = 10_000


def milliseconds(seconds):
    return f"{seconds * 1e3:.1f} ms"


def request_seconds(client, method, url, repeats=3, **options):
    return seconds_of(lambda: client.request(method, url, **options).raise_for_status(), repeats)


def learning_times(client, count):
    x, y = linear_data(count, 10)
    table, frame, parquet = as_csv(x, y), as_frame(x, y), io.BytesIO()
    frame.write_parquet(parquet)
    for settings in (
        {},
        {"half_life": "auto"},
        {"half_life": 500},
        {"robust": True},
        {"learner": "sgd"},
        {"window": 1000},
        {"transform": "auto"},
    ):
        yield (
            f"observe CSV, `{json.dumps(settings)}`",
            observe_seconds(client, [table], CSV, **settings)[0],
        )
    bodies = {"x-ndjson": frame.write_ndjson().encode(), "vnd.apache.parquet": parquet.getvalue()}
    for kind, body in bodies.items():
        headers = {"content-type": f"application/{kind}"}
        yield f"observe `application/{kind}`", observe_seconds(client, [body], headers)[0]

    json_batches = batches(as_dicts(x), y.tolist())

    def keyed():
        for body in json_batches:
            post(client, f"/models/keyed-{count}/observe", body, {"idempotency-key": new_name()})

    yield "observe JSON batches under idempotency keys", seconds_of(keyed)


def late_label_figures(client, count):
    """All rows are predicted before any is labelled. The rounds alternate with plain batches."""
    x, y = linear_data(count, 10)
    path, rows, targets = f"/models/late-{count}", as_dicts(x), y.tolist()
    labels = [{"id": index, "y": target} for index, target in enumerate(targets)]
    questions = in_batches([{"x": row, "id": index} for index, row in enumerate(rows)])
    steps = [
        ("observe", batches(rows, targets)),
        ("predict", batches(rows)),
        ("predict", questions),
        ("observe", in_batches(labels)),
        ("predict", questions),
        ("observe", in_batches(random.Random(0).sample(labels, count))),
    ]

    def send(route, bodies):
        for body in bodies:
            post(client, f"{path}/{route}", body)

    rounds = [[seconds_of(partial(send, *step), 1) for step in steps] for _ in range(5)]
    learn, predict, ask, label, _, shuffled = np.median(rounds, axis=0)
    yield "observe JSON batches", milliseconds(learn)
    yield "predict JSON batches", milliseconds(predict)
    yield "predict JSON batches with ids", milliseconds(ask)
    yield "observe their labels", milliseconds(label)
    yield "observe their labels, shuffled among all batches", milliseconds(shuffled)
    late = ask + label
    yield "rate of ids and labels, over plain predict and observe", times((predict + learn) / late)
    yield "rate of ids and labels, over plain observe alone", times(learn / late)


def route_times(client, count):
    x, y = linear_data(count, 10)
    path, table = f"/models/routes-{count}", as_csv(x, y)
    post(client, f"{path}/observe", table, CSV)
    for index in range(count // 100):
        client.put(f"/models/listed-{index}")

    timed = partial(request_seconds, client)
    yield "predict CSV", timed("POST", f"{path}/predict", content=table, headers=CSV)
    for route in (
        "",
        "/metrics",
        "/plot",
        "/curve?feature=f0",
        "/samples",
        "/samples?format=csv",
        "/export",
    ):
        yield f"`GET /models/{{name}}{route}`", timed("GET", path + route)
    for url in "/models", "/models?search=7", "/models?sort=skill", "/metrics", "/readyz":
        yield f"`GET {url}`", timed("GET", url)
    yield (
        "`/columns` with details",
        timed("POST", "/columns?details=true", content=table, headers=CSV),
    )
    yield "`/compare`", timed("POST", f"{path}/compare", 1)
    yield "create", seconds_of(lambda: client.put(f"/models/{new_name()}").raise_for_status())
    file = client.get(f"{path}/export").content
    yield "import", timed("POST", f"{path}-copy/import?replace=true", content=file)
    yield "import with merge", timed("POST", f"{path}-copy/import?merge=true", content=file)
    yield "`gd` refit", timed("POST", f"{path}/refit", json={"method": "gd"})
    yield "rebuild with `from`", timed("PUT", path, json={"from": f"routes-{count}"})
    yield "rollback", timed("POST", f"{path}/rollback", 1)
    yield "delete", timed("DELETE", f"{path}-copy", 1)
    post(client, f"{path}-line/observe", as_csv(*linear_data(count, 1)), CSV)
    yield "`hough` refit", timed("POST", f"{path}-line/refit", json={"method": "hough"})


def amendment_times(client, count):
    """An amendment of the oldest sample has the most to replay."""
    x, y = linear_data(count, 10)
    path, late = f"/models/amended-{count}", f"/models/amended-late-{count}"
    timed = partial(request_seconds, client, "POST")
    post(client, f"{path}/observe", as_csv(x, y), CSV)
    many = [{"n": n, "y": 0} for n in range(1, count, 100)]
    yield "correct the oldest sample", timed(f"{path}/correct", json={"n": 1, "y": 0})
    yield "correct the newest sample", timed(f"{path}/correct", json={"n": count, "y": 0})
    yield "correct one sample in 100", timed(f"{path}/correct", json=many)
    many = [{"n": each["n"], "x": as_dicts(x[:1])[0]} for each in many]
    yield "correct the features of one sample in 100", timed(f"{path}/correct", json=many)
    yield "forget by `n`", timed(f"{path}/forget", 1, json={"n": 2})
    yield "forget by `where`", timed(f"{path}/forget", 1, json={"where": {"f0": x[5, 0]}})
    frame = as_frame(x, y).with_row_index("id")
    for rows in frame.iter_slices(100):
        post(client, f"{late}/predict", rows.drop("y").write_csv(), CSV)
        post(client, f"{late}/observe", rows.select("id", "y").write_csv(), CSV)
    yield (
        "forget by `id`, among late labels that came in hundreds",
        timed(f"{late}/forget", 1, json={"id": 0}),
    )
    rebuild = {"from": f"amended-late-{count}"}
    yield "rebuild, of those", request_seconds(client, "PUT", f"{late}-copy", 1, json=rebuild)


def fleet_and_shape_times(client, count):
    """A member has ten samples."""
    x, y = linear_data(count, 10)
    fleet, shaped = f"/models/fleet-{count}", f"/models/shaped-{count}"
    timed = partial(request_seconds, client)
    keys = np.char.add("m", (np.arange(count) % (count // 10)).astype(str))
    table = as_frame(x, y).with_columns(key=keys).write_csv()
    post(client, f"{fleet}/observe?by=key", table, CSV)
    for route in "", "/members", "/members?sort=skill", "/members/m1", "/export":
        yield f"`GET /models/{{fleet}}{route}`", timed("GET", fleet + route)
    yield "delete a member", timed("DELETE", f"{fleet}/members/m1", 1)
    client.put(shaped, json={"shape": "auto"}).raise_for_status()
    post(client, f"{shaped}/observe", as_csv(x, y + x[:, 0] * np.sin(x[:, 1])), CSV)
    for route in "", "/curve?feature=f0", "/surface?feature=f0&feature=f1", "/export":
        yield f"`GET /models/{{shaped}}{route}`", timed("GET", shaped + route)
    correction = {"n": count, "y": 0}
    yield "correct a shape's newest sample", timed("POST", f"{shaped}/correct", 1, json=correction)


def cold_load_time(service, client, count):
    """A history of single samples and small batches is the slowest to replay."""
    x, y = linear_data(count, 100)
    path = f"/models/cold-{count}"
    post(client, f"{path}/observe", as_csv(x, y), CSV)
    for row, target in zip(as_dicts(x[: count // 100 + 150]), y.tolist(), strict=False):
        post(client, f"{path}/observe", json.dumps({"x": row, "y": target}))
    service.kill()
    service.start()
    client.get("/readyz")
    return "first `GET` of an uncached model, 100 features", seconds_of(
        partial(client.get, path), 1
    )


def figures(service, client, count):
    yield from late_label_figures(client, count)
    for measure in learning_times, route_times, amendment_times, fleet_and_shape_times:
        yield from ((label, milliseconds(seconds)) for label, seconds in measure(client, count))
    label, seconds = cold_load_time(service, client, count)
    yield label, milliseconds(seconds)


def report():
    rows = {}
    with harness.rillfit() as service, service.client() as client:
        for count in USUAL, 10 * USUAL:
            for label, figure in figures(service, client, count):
                rows.setdefault(label, [label]).append(figure)
    header = ["Work", f"{USUAL:,} samples, 100 models", f"{10 * USUAL:,} samples, 1,000 models"]
    return harness.table(header, rows.values())
