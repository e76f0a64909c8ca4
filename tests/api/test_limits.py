"""Past each limit comes a quick, clear refusal, from a service whose memory is capped."""

import contextlib
import gzip
import io
import re
import socket
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import numpy as np
import polars as pl
import psutil
import pytest

from rillfit import limits
from rillfit.fits import ransac
from rillfit.limits import MIB
from tests.support.manual import ROOT
from tests.support.models import Remote, ok, refused
from tests.support.servers import RedisServer, Service, wait_until

SPARE_MEMORY = 2048 * MIB
SECONDS = 20
SETTLE_SECONDS = 0.5  # a request that overtook a stalled one would take its place
OPEN_REQUESTS = 60  # in place of QUEUED_REQUESTS, which is more sockets than a test may open
PARQUET = {"content-type": "application/vnd.apache.parquet"}
GZIP = {"content-encoding": "gzip"}
SAMPLE = {"x": 1, "y": 1}


@pytest.fixture(scope="module")
def own_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), "--appendonly", "no") as server:
        yield server


@pytest.fixture(scope="module")
def capped(own_redis):
    service = Service(own_redis.url, "--queued-requests", OPEN_REQUESTS)
    with service, service.client() as client:
        if psutil.LINUX:
            process = psutil.Process(service.process.pid)
            process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + SPARE_MEMORY] * 2)
        client.timeout = SECONDS
        yield client


@pytest.fixture
def model(capped):
    return Remote(capped)


def begun(api, line, length, fields=""):
    """A connection on which a request has sent its headers."""
    connection = socket.create_connection((api.base_url.host, api.base_url.port), SECONDS)
    head = f"{line} HTTP/1.1\r\nhost: a\r\ncontent-length: {length}\r\n{fields}\r\n"
    connection.sendall(head.encode())
    return connection


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_the_table_in_the_docs_has_the_numbers_of_the_code():
    page = (ROOT / "docs/limits.md").read_text()
    units = {"KiB": 1024, "MiB": MIB, "days": 86_400, "hours": 3600}
    stated = {
        name: float(number.replace(",", "")) * units.get(unit, 1)
        for number, unit, name in re.findall(r"\| ([\d,e-]+) ?(\w*) \|.*\| `(\w+)` \|\n", page)
    }
    coded = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert stated | {"MIB": MIB} == coded | {
        "MAX_COLUMNS": ransac.MAX_COLUMNS,
        "MAX_WORK": ransac.MAX_WORK,
        "MAX_TRIAL_WORK": ransac.MAX_TRIAL_WORK,
    }


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("POST /observe", limits.BODY_BYTES),
        ("POST /columns", limits.BODY_BYTES),
        ("POST /models/a/import", limits.IMPORT_BYTES),
        ("PUT /models/import", limits.OPTIONS_BYTES),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(capped, line, limit):
    with begun(capped, line, limit + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_body_of_no_stated_length_is_measured(capped, model):
    pieces = (b" " * (limits.OPTIONS_BYTES // 2) for _ in range(3))
    assert "1 MiB" in refused(capped.put(model.path, content=pieces), 413)


def test_a_body_is_measured_once_decompressed(model):
    assert model.observe(gzip.compress(b'{"x": 1, "y": 1}'), headers=GZIP)["n"] == 1
    bomb = gzip.compress(bytes(4 * MIB)) * 4096
    assert "decompressed" in refused(model.post("/observe", bomb, GZIP), 413)


def test_cells_are_counted_before_they_are_made(model):
    objects = b"[" + b"{}," * (limits.TABLE_CELLS // 8) + b"{}]"
    rows = limits.TABLE_CELLS // 100 + 1
    table = ",".join(["y", *(f"c{i}" for i in range(99))]) + "\n" + ("1," * 99 + "1\n") * rows
    constant = pl.select(pl.repeat(1, rows, dtype=pl.Int8).alias(f"c{i}") for i in range(100))
    for body, headers in (objects, None), (table, None), (parquet(constant), PARQUET):
        detail = refused(model.post("/observe", body, headers), 413)
        assert f"{limits.TABLE_CELLS:,}" in detail


def test_a_file_is_measured_before_it_is_unpacked(model):
    rows = 16 * limits.TABLE_CELLS // MIB + 1
    frame = pl.select(a=pl.repeat("a" * MIB, rows, dtype=pl.Categorical), y=1.0)
    assert "unpacks" in refused(model.post("/observe", parquet(frame), PARQUET), 413)


def test_nesting_names_and_magnitudes(model):
    name = "n" * limits.NAME_LENGTH
    assert model.observe({"x": {name: name, "a": limits.MAGNITUDE}, "y": 1})["n"] == 1
    for x in {name + "n": 1}, {name: name + "n"}:
        assert str(limits.NAME_LENGTH) in refused(model.post("/observe", {"x": x, "y": 1}))
    assert "Rescale" in refused(model.post("/observe", {"a": 2 * limits.MAGNITUDE, "y": 1}))
    for weight in limits.SMALLEST_WEIGHT / 2, limits.LARGEST_WEIGHT * 2:
        assert "weight" in refused(model.post("/observe", SAMPLE | {"weight": weight}))
    assert "recursion" in refused(model.post("/observe", b"[" * MIB))


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, limits.RLS_COLUMNS),
        ({"half_life": "auto"}, limits.AUTO_COLUMNS),
        ({"horizon": limits.HORIZON}, limits.HORIZON_CELLS // limits.HORIZON),
        ({"learner": "sgd", "interactions": [["a", "b"]]}, limits.SGD_COLUMNS),
    ],
    ids=str,
)
def test_columns(model, settings, limit):
    ok(model.put(**settings))
    crossed = [{"a": f"a{i}x", "b": f"b{i}x", "y": 1} for i in range(20_000)]
    assert f"limit of {limit:,}" in refused(model.post("/observe", crossed))
    assert model.describe()["columns"] == 0


def test_options_and_ids(model):
    model.observe(SAMPLE)
    for key, limit in ("horizon", limits.HORIZON), ("retain", limits.RETAINED_SAMPLES):
        assert str(limit) in refused(model.put(**{key: limit + 1}))
    for method, key, limit in (
        ("gd", "max_iter", limits.GD_ITERATIONS),
        ("ransac", "max_trials", limits.RANSAC_TRIALS),
    ):
        assert str(limit) in refused(model.post("/refit", {"method": method, key: limit + 1}))
    ids = "id,x\n" + "".join(f"{i},1\n" for i in range(limits.IDS_PER_REQUEST + 1))
    assert f"{limits.IDS_PER_REQUEST:,}" in refused(model.post("/predict", ids), 413)


@pytest.mark.parametrize(
    ("method", "columns", "count"),
    [
        ("svd", limits.RLS_COLUMNS + 1, limits.RLS_COLUMNS + 1),
        ("svd", 1000, limits.REFIT_CELLS // 1000),
        ("ransac", ransac.MAX_COLUMNS + 1, 1000),
        ("ransac", ransac.MAX_COLUMNS - 1, ransac.MAX_WORK // ransac.MAX_COLUMNS**2 + 1),
    ],
)
def test_refit_work(model, method, columns, count):
    ok(model.put(learner="sgd", retain=count))
    model.observe("a,y\n" + "".join(f"a{i % columns}x,{i % 7}\n" for i in range(count)))
    assert re.search("gd|last", refused(model.post("/refit", {"method": method}), 413))


def test_ransac_trials_are_weighed_by_their_cost(model):
    generator = np.random.default_rng(0)
    model.learn(generator.normal(size=(400, 200)), generator.normal(size=400))
    options = {"threshold": 1, "max_trials": limits.RANSAC_TRIALS}
    assert "max_trials" in refused(model.post("/ransac", options), 413)


def test_patterns_of_gaps_in_one_prediction(model):
    generator = np.random.default_rng(0)
    model.learn(generator.normal(size=(320, 300)), generator.normal(size=320))
    count = int(limits.GAP_WORK / 300**3) + 1
    gappy = np.where(generator.random((count, 300)) < 0.1, None, 1).tolist()
    assert "fewer rows" in refused(model.post("/predict", [{"x": x} for x in gappy]), 413)


def test_models(capped, model, own_redis):
    model.observe(SAMPLE)
    others = dict.fromkeys(range(limits.MODELS), 0)
    with own_redis.client() as redis:
        redis.zadd("rillfit:models", others)
        try:
            assert "Delete some" in refused(Remote(capped).post("/observe", SAMPLE), 413)
            assert model.observe(SAMPLE)["n"] == 2
        finally:
            redis.zrem("rillfit:models", *others)


def test_too_many_open_requests_are_shed_until_they_end(capped, model):
    with contextlib.ExitStack() as stack:
        for _ in range(OPEN_REQUESTS):
            waiting = begun(capped, "POST /observe", 10, "expect: 100-continue\r\n")
            assert stack.enter_context(waiting).recv(12) == b"HTTP/1.1 100"
        assert "Too many requests" in refused(model.get(), 503)
        assert model.post("/observe", SAMPLE).headers["retry-after"] == "1"
    wait_until(lambda: model.get().status_code == 404)


def test_too_many_bytes_shed_uploads_but_not_small_requests(capped, model):
    large, piece = b"[]" + b" " * 32 * MIB, bytes(MIB)
    with contextlib.ExitStack() as stack:
        for _ in range(limits.QUEUED_BYTES // (128 * MIB)):
            upload = stack.enter_context(begun(capped, "POST /observe", limits.BODY_BYTES))
            for _ in range(127):
                upload.sendall(piece)
        time.sleep(SETTLE_SECONDS)
        assert "Too many uploads" in refused(model.post("/observe", large), 503)
        assert model.observe(SAMPLE)["n"] == 1
    wait_until(lambda: model.post("/observe", large).status_code == 422)


def test_too_many_jobs_are_shed(model, own_redis):
    model.observe(SAMPLE)
    count = limits.QUEUED_JOBS + 4
    with ThreadPoolExecutor(count) as pool, own_redis.hung():
        exports = [pool.submit(model.get, "/export") for _ in range(count)]
        wait(exports, return_when=FIRST_COMPLETED)
    responses = [export.result() for export in exports]
    assert {response.status_code for response in responses} == {200, 503}
    assert all("Too many" in each.text for each in responses if each.is_error)
