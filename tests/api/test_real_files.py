"""Files as loggers, spreadsheets and databases write them, through /observe and `feed`."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rillfit.cli.feed import feed
from rillfit.cli.pieces import PieceLimits, cut
from rillfit.errors import RillfitError
from rillfit_client import Client
from tests.support.models import CSV, ok, refused

FILES = Path(__file__).parents[1] / "reading" / "files"
DAYS = ["2024-01-01T00:00:00+00:00", "2024-01-02T00:00:00+00:00"]
LINE = {"x": [1, 2], "y": [3, 5]}
EXPECTED = {
    "comments.csv": LINE,
    "footer.csv": LINE,
    "spaces.txt": LINE,
    "unit_row.csv": {"x": [1, 2, 3], "y": [3, 5, 7]},
    "row_names.csv": {"x": [3, 5], "y": [7, 11]},
    "logger.csv": LINE | {"time": [DAYS[0], "2024-01-01T01:00:00+00:00"]},
    "metadata_rows.csv": LINE | {"Hour": [0, 1]},
    "date_index.csv": LINE | {"time": DAYS},
    "annotated.csv": {"_time": DAYS, "_field": ["co"] * 2, "table": [0, 0], "y": [1.5, 2.5]},
    "accounting.csv": {"x": [1, 2, 3], "y": [3, 0, -5]},
    "nested.ndjson": {"ts": DAYS, "m.t": [1, 2], "y": [3, 5]},
    "last_row_number.tsv": {"x": [1.5, 2], "y": [2.5, 1234]},
    "last_row_date.csv": {
        "day": ["2024-01-25T00:00:00+00:00", "2024-02-03T00:00:00+00:00"],
        "y": [1, 2],
    },
}


def columns_of(model):
    rows = [row["x"] | {"y": row["y"]} for row in ok(model.get("/samples"))["samples"]]
    return {name: [row.get(name) for row in rows] for name in rows[0]}


@pytest.fixture
def fed(service, new_model):
    def run(path, size=8, **options):
        model = new_model()
        with Client(service.url) as client, path.open("rb") as file:
            feed(client, model.name, cut(file, None, None, PieceLimits(size)), options)
        return model

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_each_form(new_model, fed, name):
    options = {"target": "_value"} if name == "annotated.csv" else {}
    headers = {"content-type": "application/x-ndjson"} if name.endswith("ndjson") else CSV
    whole = new_model()
    whole.observe((FILES / name).read_bytes(), headers=headers, **options)
    assert columns_of(whole) == columns_of(fed(FILES / name, **options)) == EXPECTED[name]


def test_amounts_and_refusals_through_feed(fed):
    assert columns_of(fed(FILES / "dollars.csv", target="Close"))["y"] == [273.36, 273.52]
    assert columns_of(fed(FILES / "thousands.csv"))["vol"] == [66_700, 51_900, 1_200_000]
    assert columns_of(fed(FILES / "no_header.csv", columns="x,y"))["x"] == [1, 2, 3]
    for name, cause in ("no_header.csv", "holds data.*--columns"), ("last_row_total.csv", "totals"):
        with pytest.raises(RillfitError, match=cause):
            fed(FILES / name)


def test_feed_keeps_what_the_first_rows_settle_and_adds_up_sentinels(fed, tmp_path, capsys):
    rows = ["25/01/2024;1,5;1"] + [f"03/02/2024;{n % 9 or -9999};1.234" for n in range(270)]
    (path := tmp_path / "long.csv").write_text("\n".join(["Title", "day;x;y", *rows]))
    columns = columns_of(fed(path, size=1000))
    assert set(columns["y"][1:]) == {1234}
    assert set(columns["day"][1:]) == {"2024-02-03T00:00:00+00:00"}
    printed = capsys.readouterr().out
    assert printed.count("is -9999") == printed.count("'x' is -9999 in 30 rows") == 1
    assert "Passed over: line 1 ('Title')" in printed


def test_feed_reads_parquet_as_the_server_does(fed, tmp_path):
    times = pa.array([datetime(2024, 1, 1)], pa.timestamp("us", "+05:30"))
    pq.write_table(pa.table({"t": times, "y": [1]}), path := tmp_path / "zoned.parquet")
    assert columns_of(fed(path, size=4096))["t"] == ["2024-01-01T05:30:00+05:30"]


def test_months_are_a_trend(new_model):
    model = new_model()
    model.observe(
        [{"m": f"{2020 + i // 12}-{i % 12 + 1:02}", "y": 100 + 10 * i} for i in range(60)]
    )
    assert model.predict(m="2025-01")["prediction"] == pytest.approx(700, abs=0.5)


def test_names_and_words_in_another_case(new_model, other_api):
    model = new_model(target="fare", ignore=["tip"])
    model.observe("sqft,color,fare\n1,Yellow,2\n")
    model.on(other_api).observe("Sqft,COLOR,TIP,FARE\n2,yellow,1,4\n3,Green,1,6\n")
    model.observe(
        [{"SQFT": 4, "color": "GREEN", "Fare": 8}, {"sqft": 5, "Color": "green", "fare": 10}]
    )
    model.observe({"x": {"SqFt": 6, "color": "YELLOW"}, "y": 12})
    assert list(model.describe()["coefficients"]) == ["sqft", "color=Yellow", "color=Green"]
    reply = model.predict(SQFT=7, Color="yellow")
    assert (reply["prediction"], reply.get("unseen")) == (pytest.approx(14), None)


def test_short_codes_and_names_in_one_row_stay_apart(new_model):
    model = new_model()
    (warning,) = model.observe("T,t,gene,y\n1,2,Aa,1\n2,1,aa,2\n")["warnings"]
    assert "'Aa'" in warning
    assert "'aa'" in warning
    assert set(model.describe()["coefficients"]) == {"T", "t", "gene=Aa", "gene=aa"}


def test_levels_that_a_model_has_in_two_cases_stay_apart(new_model):
    model, other = new_model(), new_model()
    model.observe([{"c": "Red", "y": 1}] * 2)
    other.observe([{"c": "red", "y": 5}] * 2)
    ok(model.post("/import", other.export(), merge=True))
    model.observe("c,y\nRed,1\nred,5\nRED,1\n")
    assert model.describe()["features"]["c"]["levels"] == ["Red", "red"]
    assert [model.predict(c=c)["prediction"] for c in ("Red", "red")] == pytest.approx([1, 5])


def test_a_model_remembers_each_unit(new_model):
    model = new_model()
    for kilos in range(1, 5):
        model.observe({"load": f"{kilos} kg", "y": f"${2 * kilos}"})
    assert model.describe()["settings"]["units"] == {"load": "kg", "y": "$"}
    assert model.predict(load="10 kg")["prediction"] == pytest.approx(20)
    assert "'lb', but the column is in 'kg'" in refused(
        model.post("/observe", {"load": "3 lb", "y": 1})
    )
    assert "'lb'" in refused(model.get("/predict", load="3 lb"))


def test_a_forged_piece_is_refused(new_model):
    assert "piece=" in refused(new_model().post("/observe", "a,y\n1,2\n", piece="other"))
