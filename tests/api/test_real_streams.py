"""Accuracy, intervals and warnings on public data."""

import io
import math
from statistics import geometric_mean

import numpy as np
import polars as pl
import pytest

from benchmarks import streams
from tests.support.data import shared_file
from tests.support.models import CSV

BY_NAME = {stream.name: stream for stream in streams.STREAMS}


def prepared(name):
    shared_file(f"streams/{name}.csv")
    settings, table = streams.prepared(BY_NAME[name])
    return settings, pl.read_csv(io.BytesIO(table), infer_schema_length=None)


def predictions(model, frame):
    return np.array(model.observe(frame.write_csv(), predictions=True)["predictions"], float)


@pytest.fixture(scope="module")
def results(api):
    shared_file("streams/streams.json")
    return {
        (stream, half_life): streams.measure(api, stream, half_life=half_life)
        for stream in streams.STREAMS
        for half_life in (None, "auto")
    }


def test_auto_beats_the_peers(results):
    for peer, bar in ("best_default", 0.6), ("tuned", 0.9):
        ratios = [results[stream, "auto"].mae / getattr(stream, peer) for stream in streams.STREAMS]
        assert geometric_mean(ratios) <= bar
        assert max(ratios) <= 1.05


def test_intervals_hold_at_every_level(results):
    for (stream, _), result in results.items():
        for level, coverage in result.coverage.items():
            spread = math.sqrt(float(level) * (1 - float(level)))
            chance = 0.12 if stream.name == "chick_weights" else 0.068  # it has 578 rows
            assert coverage == pytest.approx(float(level), abs=chance * spread), stream.name


def test_the_benchmark_says_when_the_data_is_absent(api, monkeypatch, tmp_path):
    monkeypatch.setattr(streams, "FOLDER", tmp_path / "absent")
    assert "absent" in streams.report(api)


def test_a_day_ahead_beats_the_same_time_last_week(new_model):
    frame = pl.read_csv(shared_file("streams/vic_elec.csv"))
    demand, week = frame["Demand"].to_numpy(), 7 * 48
    features = {"Time": {"basis": "calendar"}, "Temperature": {"basis": "polynomial", "degree": 2}}
    model = new_model(
        target="Demand", ignore=["Date"], features=features, horizon=48, half_life="auto"
    )
    errors = np.abs(predictions(model, frame) - demand)
    assert errors[week:].mean() < 0.8 * np.abs(demand[week:] - demand[:-week]).mean()
    metrics = model.metrics()
    assert metrics["mae"] == pytest.approx(np.nanmean(errors))
    assert metrics["coverage"] == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("half_life", [None, "auto"])
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("power_plant", "EP"),
        ("power_plant", "AT"),
        ("taxis", "fare"),
        ("taxis", "distance"),
        ("california_housing", "median_income"),
    ],
)
def test_robust_models_shrug_off_gross_outliers(new_model, name, column, half_life):
    settings, frame = prepared(name)
    rng = np.random.default_rng(0)
    clean = rng.random(len(frame)) > 0.1
    faults = ~clean * rng.uniform(10, 50, len(frame)) * frame[column].std()
    dirty = frame.with_columns(pl.col(column) + faults)
    targets, settings = frame[settings["target"]].to_numpy(), settings | {"half_life": half_life}
    plain = np.abs(predictions(new_model(**settings), frame) - targets)
    robust = np.abs(predictions(new_model(**settings, robust=True), dirty) - targets)
    clean[:30] = False
    assert robust[clean].mean() < 1.2 * plain[clean].mean()


def test_a_file_as_published_gives_the_model_of_its_clean_copy(new_model):
    settings, _ = prepared("air_quality")
    settings["ignore"].remove("Date")
    clean = new_model(**settings, date_format="%d/%m/%Y")
    original = new_model(**settings, date_format="%d/%m/%Y", missing_values=[-200])
    for model, name in (clean, "air_quality"), (original, "air_quality_original"):
        table = shared_file(f"streams/{name}.csv").read_bytes()
        assert model.observe(table, headers=CSV)["accepted"] == 7674
    assert original.describe()["coefficients"] == clean.describe()["coefficients"]
    assert original.metrics()["mae"] == clean.metrics()["mae"]


@pytest.mark.parametrize("name", BY_NAME)
def test_ordinary_data_draws_no_warning(new_model, name):
    settings, frame = prepared(name)
    model = new_model(**settings)
    for rows in frame[:25], frame[25:100], frame[100:3000]:
        assert model.observe(rows.write_csv())["warnings"] == []


@pytest.mark.parametrize(
    ("name", "ignore", "named"),
    [
        ("bike_hour", [], ["instant", "casual", "registered"]),
        ("taxis", ["pickup", "dropoff", "pickup_zone", "dropoff_zone"], ["total"]),
    ],
)
def test_ids_and_columns_that_give_the_target_away_are_named(new_model, name, ignore, named):
    settings, frame = prepared(name)
    model = new_model(target=settings["target"], ignore=ignore)
    warnings = " ".join(model.observe(frame.write_csv())["warnings"])
    assert all(column in warnings for column in named), warnings
    assert "temp" not in warnings
    assert "distance" not in warnings
