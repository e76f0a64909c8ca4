"""Every other route and path, at a usual size and at ten times it."""

import io
import itertools
import json
from functools import partial

from benchmarks import harness
from benchmarks.bulk import batches, observe_seconds
from benchmarks.harness import CSV, as_csv, as_dicts, as_frame, linear_data, post, seconds_of

USUAL = 10_000
_numbers = itertools.count()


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
    ):
        yield (
            f"observe CSV, `{json.dumps(settings)}`",
            observe_seconds(client, [table], CSV, **settings)[0],
        )
    bodies = {"x-ndjson": frame.write_ndjson().encode(), "vnd.apache.parquet": parquet.getvalue()}
    for kind, body in bodies.items():
        headers = {"content-type": f"application/{kind}"}
        yield f"observe `application/{kind}`", observe_seconds(client, [body], headers)[0]

    path, rows = f"/models/late-{count}", as_dicts(x)
    questions = json.dumps([{"x": row, "id": index} for index, row in enumerate(rows)])
    labels = json.dumps([{"id": index, "y": target} for index, target in enumerate(y.tolist())])
    yield "predict with ids", seconds_of(partial(post, client, f"{path}/predict", questions))
    yield "observe their labels", seconds_of(partial(post, client, f"{path}/observe", labels), 1)

    def keyed():
        for body in bodies:
            post(client, f"{path}/observe", body, {"idempotency-key": str(next(_numbers))})

    bodies = batches(rows, y.tolist())
    yield "observe JSON batches under idempotency keys", seconds_of(keyed)


def route_times(client, count):
    x, y = linear_data(count, 10)
    path, table = f"/models/routes-{count}", as_csv(x, y)
    post(client, f"{path}/observe", table, CSV)
    for index in range(count // 100):
        client.put(f"/models/listed-{index}")

    def timed(method, url, repeats=3, **options):
        return seconds_of(
            lambda: client.request(method, url, **options).raise_for_status(), repeats
        )

    yield "predict CSV", timed("POST", f"{path}/predict", content=table, headers=CSV)
    for route in "", "/metrics", "/plot", "/samples", "/samples?format=csv", "/export":
        yield f"`GET /models/{{name}}{route}`", timed("GET", path + route)
    for url in "/models", "/models?search=7", "/metrics", "/readyz":
        yield f"`GET {url}`", timed("GET", url)
    file = client.get(f"{path}/export").content
    yield "import", timed("POST", f"{path}-copy/import?replace=true", content=file)
    yield "import with merge", timed("POST", f"{path}-copy/import?merge=true", content=file)
    yield "`gd` refit", timed("POST", f"{path}/refit", json={"method": "gd"})
    yield "rebuild with `from`", timed("PUT", path, json={"from": f"routes-{count}"})
    yield "rollback", timed("POST", f"{path}/rollback", 1)
    yield "delete", timed("DELETE", f"{path}-copy", 1)
    post(client, f"{path}-line/observe", as_csv(*linear_data(count, 1)), CSV)
    yield "`hough` refit", timed("POST", f"{path}-line/refit", json={"method": "hough"})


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


def report():
    times = {}
    with harness.rillfit() as service, service.client() as client:
        for count in USUAL, 10 * USUAL:
            found = [*learning_times(client, count), *route_times(client, count)]
            for label, seconds in [*found, cold_load_time(service, client, count)]:
                times.setdefault(label, []).append(f"{seconds * 1e3:.1f} ms")
    header = ["Work", f"{USUAL:,} samples, 100 models", f"{10 * USUAL:,} samples, 1,000 models"]
    return harness.table(header, [[label, *figures] for label, figures in times.items()])
