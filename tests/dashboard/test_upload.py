"""Choosing a file, and what the page says and does before any row is learned."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.browser import button, choose_file
from tests.support.data import shared_file
from tests.support.uploading import (
    clear_deletion,
    dialog,
    drop,
    lose_replies,
    notice,
    open_page,
    table,
)

ROW_ENDS = """async (bytes) => {
    const { rowEndsFrom } = await import("./assets/upload/rows.js");
    return rowEndsFrom(new Blob([new Uint8Array(bytes)]), 0, bytes.length, '"');
}"""


def test_a_dropped_file_becomes_a_model_and_takes_more_rows(page, new_model):
    model = new_model()
    text = 'price,"size, m2","note, id",zip\n'
    text += "".join(f"{5 + 2 * a},{a},n{a},{a % 2 + 7}\n" for a in range(30))
    open_page(page)
    drop(page, f"{model.name}.csv", text)
    page.get_by_label("Column to predict").select_option("price")
    expect(page.get_by_role("checkbox", name="note")).not_to_be_checked()
    expect(dialog(page)).to_contain_text("n0 · n1 · n2 — differs in every row")
    page.get_by_label("Type of zip").select_option("Category")
    page.get_by_label("Resist outliers").check()
    button(page, "Learn").click()
    expect(page.locator(".facts")).to_contain_text("Predicts price · 30 samples")
    described = model.describe()
    assert described["coefficients"]["size, m2"] == pytest.approx(2)
    assert described["features"]["zip"]["levels"] == ["7", "8"]
    assert described["settings"]["robust"]

    drop(page, "more.csv", text)
    expect(page.get_by_role("checkbox", name="note")).not_to_be_checked()
    button(page, "Learn").click()
    expect(page.locator(".facts")).to_contain_text("60 samples")
    assert model.describe()["settings"] == described["settings"]


def test_a_refused_file_changes_and_makes_no_model_until_a_way_out_is_taken(page, new_model):
    live, new = new_model(), new_model()
    live.observe(table(9))
    before, text = live.describe(), table(9, {4: "oops,1"}).replace("y", "cost")
    for model in new, live:
        open_page(page, live if model is live else None)
        drop(page, f"{model.name}.csv", text)
        page.get_by_label("Column to predict").select_option("cost")
        button(page, "Learn").click()
        expect(dialog(page)).to_contain_text("Row 4 has “oops” under “a”, which is not a number.")
        button(page, "Cancel").click()
    assert new.get().status_code == 404
    assert live.describe() == before

    drop(page, "costs.csv", text)
    page.get_by_label("Column to predict").select_option("cost")
    button(page, "Learn").click()
    button(page, "Read “oops” as missing").click()
    expect(notice(page)).to_have_text("Learned 9 rows.")
    assert live.describe()["settings"] == before["settings"]


@pytest.mark.parametrize(
    ("way_out", "types"), [("Learn it as categories", ["category"]), ("Leave the column out", [])]
)
def test_other_ways_out_of_a_word_among_numbers(page, new_model, way_out, types):
    model = new_model()
    open_page(page)
    drop(page, f"{model.name}.csv", table(9, {4: "oops,1"}))
    button(page, "Learn").click()
    button(page, way_out).click()
    expect(notice(page)).to_have_text("Learned 9 rows.")
    assert [feature["type"] for feature in model.describe()["features"].values()] == types


def test_a_prepared_model_is_not_overwritten(page, new_model, sensor):
    prepared = new_model(ridge=2, robust=True)
    before = prepared.describe()
    open_page(page)
    for file, confirm in (None, "Create"), (table(3), "Learn"), (sensor.get("/export"), "Import"):
        if file:
            drop(page, "file", getattr(file, "content", file))
        else:
            button(page, "New model").click()
        page.get_by_label("Model name").fill(prepared.name)
        button(dialog(page), confirm).click()
        expect(dialog(page)).to_contain_text("There is already a model named")
        button(page, "Cancel").click()
        expect(page.locator("dialog")).to_have_count(0)
    assert prepared.describe() == before


def test_a_file_about_something_else_makes_a_new_model(page, new_model):
    live, new = new_model(), new_model()
    live.observe(table(9))
    open_page(page, live)
    drop(page, "other.csv", table(5))
    page.get_by_label("Column to predict").select_option("a")
    expect(dialog(page)).to_contain_text("predicts “y”, so the rows make a new model.")
    button(page, "Cancel").click()
    drop(page, f"{new.name}.csv", table(5).replace("a", "b"))
    expect(dialog(page)).to_contain_text("has none of the columns")
    button(page, "Learn").click()
    expect(notice(page)).to_have_text("Learned 5 rows.")
    assert (live.describe()["n"], new.describe()["n"]) == (9, 5)


def test_a_file_that_is_mended_on_disk_is_asked_for_again(page, new_model, tmp_path):
    model, file = new_model(), tmp_path / "data.csv"
    file.write_text(table(9, {4: "1,2,3"}))
    open_page(page)
    choose_file(page, "Upload CSV", file)
    page.get_by_label("Model name").fill(model.name)
    page.get_by_label("Find curves").check()
    button(page, "Learn").click()
    expect(dialog(page)).to_contain_text("Row 4 has 3 fields")
    file.write_text(table(9))
    button(page, "Learn").click()
    expect(dialog(page)).to_contain_text("The file has changed since it was chosen")
    choose_file(page, "Choose the mended file", file)
    button(page, "Learn").click()
    expect(notice(page)).to_have_text("Learned 9 rows.")
    assert (model.describe()["n"], model.describe()["settings"]["shape"]) == (9, "auto")


def test_a_refusal_leads_to_its_option_and_no_option_wipes_the_form(page, new_model):
    model = new_model()
    text = "day;größe;maß;wärme\n"
    text += "".join(f"0{a}/01/2024;{a * a},5;{a % 3};{a}\n" for a in range(1, 9))
    open_page(page)
    drop(page, "data.csv", text.encode("cp1252"))
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.get_by_label("Encoding").select_option("windows-1251")
    page.get_by_label("Model name").fill(model.name)
    page.get_by_label("Column to predict").select_option("wдrme")
    page.get_by_role("checkbox", name="maЯ").uncheck()
    page.get_by_label("Encoding").select_option("windows-1252")
    expect(page.get_by_role("checkbox", name="maß")).not_to_be_checked()
    button(page, "Learn").click()
    expect(page.get_by_label("Date format")).to_be_focused()
    page.keyboard.insert_text("%d/%m/%Y")
    page.keyboard.press("Enter")
    expect(notice(page)).to_have_text("Learned 8 rows.")
    assert model.describe()["coefficients"] == pytest.approx({"day": 1, "größe": 0}, abs=1e-9)


def test_a_sentinel_is_ticked_unless_another_column_needs_the_value(page, new_model):
    model = new_model()
    text = "".join(f"{a % 9 or -9999},{999 if a < 2 else a % 5},{990 + a}\n" for a in range(27))
    open_page(page)
    drop(page, f"{model.name}.csv", text)
    expect(page.get_by_label("Column names")).to_be_focused()
    page.keyboard.insert_text("a,b,y")
    page.keyboard.press("Enter")
    expect(page.get_by_role("checkbox", name="-9999 means")).to_be_checked()
    expect(page.get_by_role("checkbox", name="But in y it looks real")).not_to_be_checked()
    button(page, "Learn").click()
    expect(page.locator("main")).to_contain_text("'b' is 999 in 2 rows")
    assert model.describe()["settings"]["missing_values"] == [-9999]


def test_the_air_quality_file_is_learned_without_its_sentinel(page, new_model):
    model, path = new_model(), shared_file("streams/air_quality_original.csv")
    open_page(page)
    choose_file(page, "Upload CSV", path)
    page.get_by_label("Model name").fill(model.name)
    page.get_by_label("Column to predict").select_option("CO(GT)")
    expect(page.get_by_role("checkbox", name="-200 means")).to_be_checked()
    button(page, "Learn").click()
    expect(notice(page)).to_have_text("Learned 7,674 rows, and skipped 1,683 with no target.")
    assert model.metrics()["mae"] < 0.4


@pytest.mark.parametrize("format", ["ndjson", "parquet", "json", "export"])
def test_other_formats_just_work(page, new_model, format):
    source, model, file = new_model(), new_model(), io.BytesIO()
    source.observe(table(9))
    if format == "export":
        file.write(source.get("/export").content)
    else:
        getattr(pl.read_csv(table(9).encode()), f"write_{format}")(file)
    open_page(page)
    drop(page, f"{model.name}.data", file.getvalue())
    button(dialog(page), "Import" if format == "export" else "Learn").click()
    expect(page.locator(".facts")).to_contain_text("9 samples")
    assert model.weights() == pytest.approx(source.weights())


def test_a_workbook_and_a_second_file_get_a_plain_word(page):
    open_page(page)
    drop(page, "book.xlsx", b"PK\3\4")
    expect(notice(page)).to_contain_text("Save its sheet as CSV")
    drop(page, "two.csv", table(3), copies=2)
    expect(notice(page)).to_contain_text("one file at a time")
    drop(page, "first.csv", table(3))
    expect(dialog(page)).to_be_visible()
    drop(page, "second.csv", table(3))
    expect(dialog(page)).to_contain_text("Finish or close this first.")


def test_cancel_stops_an_import_that_the_service_already_has(page, new_model, sensor, redis_server):
    model = new_model()
    open_page(page)
    lose_replies(page, "/import")
    drop(page, f"{model.name}.rillfit", sensor.get("/export").content)
    with page.expect_response("**/import*"):
        button(dialog(page), "Import").click()
    assert model.describe()["n"] == 200
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Cancel").click()
    assert model.get().status_code == 404
    clear_deletion(redis_server, model.name)


def test_a_lost_reply_does_not_take_a_new_models_name(page, new_model):
    model = new_model()
    open_page(page)
    lose_replies(page, "PUT", 1, 1)
    button(page, "New model").click()
    page.get_by_label("Model name").fill(model.name)
    button(page, "Create").click()
    expect(dialog(page)).to_contain_text("cannot be reached")
    button(page, "Create").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(model.name)


def test_rows_end_where_pythons_csv_module_ends_them(page):
    random = np.random.default_rng(0)
    text = "".join(random.choice(list('aa上,,"" \n\r'), 3000))
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, skipinitialspace=True)
    heads = ["".join(lines[: reader.line_num]) for _ in reader][:-1]
    open_page(page)
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        ends = page.evaluate(ROW_ENDS, list(text.encode(encoding)))
        assert ends == [len(head.encode(encoding)) for head in heads]


def test_the_first_rows_settle_how_later_pieces_read(page, new_model, tmp_path):
    model, file = new_model(ignore=["note"]), tmp_path / "large.csv"
    rows = ["25/01/2024\t1,5\t", *[f"03/02/2024\t1.234\t{'n' * 2000}"] * 3000]
    file.write_text("\n".join(["# log", "day\ty\tnote", *rows, "Source: us"]), "utf-16")
    open_page(page, model)
    choose_file(page, "Choose a file", file)
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    button(page, "Learn").click()
    expect(page.locator("#notice")).to_have_text("Learned 3,001 rows.")
    last = model.get("/samples", offset=3000).json()["samples"][0]
    assert (last["x"], last["y"]) == ({"day": "2024-02-03T00:00:00+00:00"}, 1234)
