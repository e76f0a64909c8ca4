import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from rillfit.cli.main import app
from rillfit.cli.pieces import LIMITS
from rillfit_client import Client

ROWS = 600


def padding(rows):
    """Spaces that make so many rows fill three pieces."""
    return " " * (5 * LIMITS.size // (2 * rows))


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    size, age = random.uniform(0, 9, (2, ROWS))
    price = 3 + 2 * size - age + random.normal(size=ROWS)
    notes = ['a "long",\nnote' + padding(ROWS)] * ROWS
    return pl.DataFrame({"size": size, "age": age, "note": notes, "price": price})


@pytest.fixture
def feed(service):
    def run(path, model, *options):
        arguments = ["feed", str(path), "--target", "price", "--model", model, *options]
        environment = {"RILLFIT_URL": service.url}
        return CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)

    return run


@pytest.fixture
def described(api):
    return lambda model: api.get(f"/models/{model}").json()


@pytest.mark.parametrize("format", ["csv", "ndjson", "parquet"])
def test_a_file_in_pieces_gives_the_batch_fit(feed, described, table, tmp_path, format):
    getattr(table, f"write_{format}")(tmp_path / "table")
    result = feed(tmp_path / "table", format, "--ignore", "note")
    assert result.exit_code == 0, result.output
    assert f"learned {ROWS} rows" in result.output
    assert "Mean absolute error" in result.output
    design = np.column_stack([np.ones(ROWS), table["size"], table["age"]])
    _, size, age = np.linalg.lstsq(design, table["price"])[0]
    assert described(format)["coefficients"] == pytest.approx({"size": size, "age": age})


def test_a_failure_names_the_files_row_and_what_was_learned(feed, described, tmp_path):
    rows = [f"{n}.5,{n % 7 or ''}{padding(2000)}" for n in range(1, 2001)]
    rows[1500] = "oops,1"
    (tmp_path / "bad.csv").write_text("\n".join(["size,price", *rows]))
    result = feed(tmp_path / "bad.csv", "bad")
    learned = described("bad")["n"]
    done = int(result.stderr.rstrip(".\n").rpartition(" ")[2])
    assert result.exit_code == 1
    assert "Row 1501" in result.stderr
    assert f"{learned:,} rows were learned" in result.stderr
    assert 0 < learned == done - done // 7


def test_a_long_run_of_rows_without_a_target_is_skipped(feed, tmp_path):
    (tmp_path / "gap.csv").write_text(
        "size,price\n" + f"1.5,{padding(3000)}\n" * 3000 + "1,2\n2,4\n3,6\n"
    )
    result = feed(tmp_path / "gap.csv", "gap")
    assert result.exit_code == 0, result.output
    assert "learned 3 rows" in result.output
    assert "skipped 3,000" in result.output


def test_an_empty_file_is_explained(feed, tmp_path):
    (path := tmp_path / "small.csv").write_text("size,price\n")
    assert "no rows" in feed(path, "small").stderr


def test_standard_input_with_its_reading_options(service, described):
    rows = (f"{1 + n % 12:02}/02/2024;{n},5;{2 * n + 1}\n" for n in range(40))
    text = "day;size;price\n" + "".join(rows)
    options = "--target price --model piped --decimal , --date-format %d/%m/%Y"
    command = [sys.executable, "-m", "rillfit", "feed", "-", "--url", service.url]
    subprocess.run([*command, *options.split()], input=text.encode("utf-16"), check=True)
    assert described("piped")["coefficients"] == pytest.approx({"day": 0, "size": 2}, abs=1e-6)


def test_a_refusal_names_feeds_own_way_out_and_leaves_no_model(feed, described, tmp_path):
    rows = [f"{n % 5 or '?'},{n % 3},{n}" for n in range(40)]
    (path := tmp_path / "gaps.csv").write_text("\n".join(["size,zip,price", *rows]))
    assert "Row 1, 'size': '?' is not a number" in feed(path, "gaps", "--robust").stderr
    assert "--target. It has size, zip, price." in feed(path, "gaps", "--target", "cost").stderr
    assert described("gaps")["code"] == "no_model"
    assert feed(path, "gaps", "--missing", "?", "--category", "zip").exit_code == 0
    assert described("gaps")["features"]["zip"]["levels"] == ["0", "1", "2"]
    assert "Feed a new one" in feed(path, "gaps", "--missing", "?", "--robust").stderr


def test_the_verdict_is_the_servers_and_its_cure_works(feed, service, table, tmp_path):
    lost = pl.when(pl.int_range(ROWS) % 9 == 0).then(-200).otherwise("size").alias("size")
    table.drop("note").with_columns(lost).write_csv(path := tmp_path / "sentinel.csv")
    output = feed(path, "spoiled").stdout
    cure = re.search(r"--model with (.+)", output)[1]
    mended = feed(path, "mended", *cure.split()).stdout
    with Client(service.url) as client:
        bad, good = (client.model(name).metrics()["verdict"] for name in ("spoiled", "mended"))
    assert cure == "--missing=-200"
    assert f"Verdict: {bad['title']}. {bad['detail']}" in output
    assert good["status"] == "good" != bad["status"]
    assert "To mend" not in mended


def test_auto_finds_a_curve(feed, service, tmp_path):
    size = np.random.default_rng(0).uniform(-3, 3, ROWS)
    pl.DataFrame({"size": size, "price": size**2}).write_csv(path := tmp_path / "bent.csv")
    assert feed(path, "bent", "--auto").exit_code == 0
    with Client(service.url) as client:
        assert client.model("bent").describe()["settings"]["half_life"] == "auto"
        predicted = client.model("bent").predict_many([{"size": -2}, {"size": 1}])["predictions"]
    assert predicted == pytest.approx([4, 1], abs=0.2)


def test_by_and_time_make_a_fleet(feed, service, tmp_path):
    rows = [f"{n % 2},2024-01-{n // 2 + 1:02},{n % 7},{n % 7 * (1 + n % 2)}" for n in range(60)]
    (path := tmp_path / "shops.csv").write_text("\n".join(["shop,day,size,price", *rows]))
    assert feed(path, "shops", "--by", "shop", "--time", "day").exit_code == 0
    with Client(service.url) as client:
        shops = client.model("shops")
        assert shops.describe()["settings"]["time"] == "day"
        slopes = [shops.member(key)["coefficients"]["size"] for key in "01"]
    assert slopes == pytest.approx([1, 2], abs=0.05)
