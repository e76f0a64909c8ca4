import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import button, choose_file, model_address
from tests.support.models import least_squares

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
ROW_ENDS = """async (bytes) => {
    const { rowEndsFrom } = await import("./assets/upload/rows.js");
    return rowEndsFrom(new Blob([new Uint8Array(bytes)]), 0, bytes.length);
}"""


def test_a_dropped_file_becomes_a_model_and_takes_more_rows(page, new_model):
    model = new_model()
    text = 'price,"size, m2",note\n' + "".join(f"{5 + 2 * a},{a},n{a}\n" for a in range(30))
    page.goto("/")
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate(DROP, [f"{model.name}.csv", text])
    page.get_by_label("Column to predict").select_option("price")
    page.get_by_role("checkbox", name="note").uncheck()
    page.get_by_label("Resist outliers").check()
    button(page, "Learn").click()
    expect(page.locator(".facts")).to_contain_text("Predicts price · 30 samples")
    assert model.describe()["coefficients"] == pytest.approx({"size, m2": 2})
    assert model.describe()["settings"]["robust"]

    page.evaluate(DROP, ["more.csv", text])
    expect(page.get_by_role("checkbox", name="note")).not_to_be_checked()
    button(page, "Learn").click()
    expect(page.locator(".facts")).to_contain_text("60 samples")

    page.goto("/#/")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    page.evaluate(DROP, [f"{model.name}.csv", text])
    page.get_by_label("Column to predict").select_option("price")
    button(page, "Learn").click()
    expect(page.get_by_role("dialog")).to_contain_text("already has samples")


def test_a_large_file_is_learned_once_despite_a_lost_reply_and_a_refusal(page, new_model, tmp_path):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(14_000, 1)), random.normal(size=14_000)
    note = '"' + 'two,""lines""\n' * 70 + '"'
    rows = [f"{a},{note},{b}\r\n" for a, b in zip(x[:, 0], y, strict=True)]
    model, file, keys = new_model(ignore=["note"]), tmp_path / "large.csv", []
    file.write_bytes("".join(["A title\r\n", "x,note,y\r\n", *rows]).encode())
    # The second piece is learned but its reply is lost; the third is refused once.
    page.add_init_script("""
        const send = fetch;
        let pieces = 0;
        window.fetch = async (url, options) => {
            const piece = url.includes("/observe") && ++pieces;
            if (piece === 4) return Response.json({ detail: "Not now." }, { status: 409 });
            const response = await send(url, options);
            if (piece === 2) throw new TypeError("lost");
            return response;
        };
    """)
    page.on("request", lambda request: keys.append(request.headers.get("idempotency-key")))
    page.goto(model_address(model.name))
    choose_file(page, "Choose a file", file)
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    button(page, "Learn").click()
    expect(page.get_by_role("dialog")).to_contain_text("Not now.")
    expect(page.get_by_role("dialog")).to_contain_text(f"The first {model.describe()['n']:,} rows")
    button(page, "Learn").click()
    expect(page.locator("#notice")).to_have_text("Learned 14,000 rows.")
    first, second, again, third = filter(None, keys)
    assert first != second == again != third
    assert model.describe()["n"] == 14_000
    assert model.weights() == pytest.approx(least_squares(x, y))


def test_a_refusal_leads_to_the_option_that_fixes_it(page, new_model):
    model = new_model()
    text = "day;größe;y\n" + "".join(f"0{a}/01/2024;{a * a},5;{a}\n" for a in range(1, 9))
    file = {"name": f"{model.name}.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
    page.goto("/")
    choose_file(page, "Upload CSV", file)
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.get_by_label("Encoding").select_option("windows-1252")
    expect(page.get_by_role("checkbox", name="größe")).to_be_checked()
    button(page, "Learn").click()
    expect(page.get_by_label("Date format")).to_be_focused()
    page.keyboard.insert_text("%d/%m/%Y")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Learned 8 rows.")
    assert model.describe()["coefficients"] == pytest.approx({"day": 1, "größe": 0}, abs=1e-9)


def test_rows_end_where_pythons_csv_module_ends_them(page):
    random = np.random.default_rng(0)
    text = "".join(random.choice(list('aa上,,"" \n\r'), 3000))
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, skipinitialspace=True)
    heads = ["".join(lines[: reader.line_num]) for _ in reader][:-1]
    page.goto("/")
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        ends = page.evaluate(ROW_ENDS, list(text.encode(encoding)))
        assert ends == [len(head.encode(encoding)) for head in heads]


def test_a_file_without_a_header_is_named_and_its_sentinel_shown(page, new_model):
    model = new_model()
    text = "".join(f"{a % 9 or -9999},{a}\n" for a in range(27))
    page.goto("/")
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate(DROP, [f"{model.name}.csv", text])
    expect(page.get_by_label("Column names")).to_be_focused()
    page.keyboard.insert_text("x,y")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    button(page, "Learn").click()
    expect(page.locator(".verdict .callout")).to_contain_text("'x' is -9999 in 3 rows")
    assert model.describe()["n"] == 27


def test_the_first_rows_settle_how_later_pieces_read(page, new_model, tmp_path):
    model, file = new_model(ignore=["note"]), tmp_path / "large.csv"
    rows = ["25/01/2024\t1,5\t", *[f"03/02/2024\t1.234\t{'n' * 2000}"] * 3000]
    file.write_text("\n".join(["# log", "day\ty\tnote", *rows, "Source: us"]), "utf-16")
    page.goto(model_address(model.name))
    choose_file(page, "Choose a file", file)
    expect(page.get_by_label("Column to predict")).to_have_value("y")
    button(page, "Learn").click()
    expect(page.locator("#notice")).to_have_text("Learned 3,001 rows.")
    last = model.get("/samples", offset=3000).json()["samples"][0]
    assert (last["x"], last["y"]) == ({"day": "2024-02-03T00:00:00+00:00"}, 1234)
