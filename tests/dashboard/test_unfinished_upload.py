"""An upload of several pieces that fails, is cancelled or loses its page."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, choose_file
from tests.support.servers import wait_until
from tests.support.uploading import (
    clear_deletion,
    dialog,
    drop,
    lose_replies,
    notice,
    open_page,
    table,
)

ROWS, BAD_ROW = 3000, 2500
SOUND, FAULTY = table(ROWS), table(ROWS, {BAD_ROW: "oops,1"})


@pytest.fixture(scope="module")
def tab(context):
    """One whose pieces have a few kilobytes."""
    script = files("rillfit").joinpath("dashboard/upload/sending.js").read_text()
    assert "1 << 20" in script
    small = {"body": script.replace("1 << 20", "1 << 10"), "content_type": "text/javascript"}
    with context.new_page() as page:
        page.route("**/upload/sending.js", lambda route: route.fulfill(**small))
        yield page


def as_file(text):
    return {"name": "data.csv", "mimeType": "text/csv", "buffer": text.encode()}


def start(page, model, text, on_its_page=False):
    open_page(page, model if on_its_page else None)
    drop(page, "data.csv", text)
    if not on_its_page:
        page.get_by_label("Model name").fill(model.name)


def fail(page, model, on_its_page=False):
    start(page, model, FAULTY, on_its_page)
    button(page, "Learn").click()
    expect(dialog(page)).to_contain_text(f"Row {BAD_ROW:,} has “oops” under “a”")


def lose_second_piece(page, model, on_its_page=False):
    """The service has it, and the page does not know."""
    start(page, model, SOUND, on_its_page)
    lose_replies(page, "/observe", 2)
    with page.expect_response(lambda reply: "piece=" in reply.url and "=first" not in reply.url):
        button(page, "Learn").click()


def features(model):
    return [sample["x"].get("a") for sample in model.get("/samples", limit=9999).json()["samples"]]


def assert_learned_once(page, model):
    expect(notice(page)).to_have_text(f"Learned {ROWS:,} rows.")
    assert features(model) == [*range(1, ROWS + 1)]


def test_adding_the_mended_file_goes_on_from_the_bad_row(page, new_model):
    fail(page, model := new_model())
    expect(dialog(page)).to_contain_text(f"the first {model.describe()['n']:,} rows")
    page.keyboard.press("Escape")
    open_page(page, model)
    choose_file(page, "Add CSV", as_file(SOUND))
    button(page, "Finish").click()
    assert_learned_once(page, model)


def test_a_bad_cell_can_be_read_as_missing(page, new_model):
    fail(page, model := new_model())
    button(page, "Read “oops” as missing").click()
    expect(notice(page)).to_have_text(f"Learned {ROWS:,} rows.")
    assert features(model) == [None if a == BAD_ROW else a for a in range(1, ROWS + 1)]


def test_a_file_that_differs_in_learned_rows_starts_over(page, new_model):
    fail(page, model := new_model())
    choose_file(page, "Choose the mended file", as_file(SOUND.replace("\n", "\r\n")))
    button(page, "Undo, and learn this file instead").click()
    assert_learned_once(page, model)


def test_after_a_reload_it_is_finished_with_the_piece_that_was_on_its_way(page, new_model):
    lose_second_piece(page, model := new_model())
    page.reload()
    expect(dialog(page)).to_contain_text(f"the first {model.describe()['n']:,} rows of data.csv.")
    choose_file(page, "Finish", as_file(SOUND))
    assert_learned_once(page, model)


def test_lost_replies_to_the_first_piece_do_not_take_the_name(page, new_model):
    start(page, model := new_model(), SOUND)
    lose_replies(page, "/observe", 1, 1)
    with page.expect_response("**/observe*"):
        button(page, "Learn").click()
    button(page, "Cancel").click()
    button(page, "Finish").click()
    assert_learned_once(page, model)


@pytest.mark.parametrize("prepared", [{}, {"ridge": 2}])
def test_undo_leaves_no_model_or_the_prepared_one(page, new_model, redis_server, prepared):
    model = new_model(**prepared)
    before = model.get().json()
    fail(page, model, on_its_page=bool(prepared))
    button(page, "Undo").click()
    expect(notice(page)).to_contain_text("is undone")
    assert model.get().json() == before
    if not prepared:
        clear_deletion(redis_server, model.name)


def test_undo_spares_a_live_models_other_samples_and_its_settings(page, new_model):
    model, twin = new_model(retain=50), new_model(retain=50)
    for each in model, twin:
        each.observe(table(80))
    lose_second_piece(page, model, on_its_page=True)
    button(page, "Cancel").click()
    for each in model, twin:
        each.observe({"a": 5, "y": 99})
    button(page, "Undo").click()
    expect(notice(page)).to_contain_text("is undone")
    assert model.weights() == pytest.approx(twin.weights())
    assert model.describe()["n"] == 81
    assert model.describe()["settings"] == twin.describe()["settings"]


def test_it_cannot_undo_a_later_model_of_the_same_name(page, api, new_model):
    fail(page, model := new_model())
    rows = model.describe()["n"]
    api.delete(model.path)
    model.observe(table(rows))
    button(page, "Undo").click()
    expect(dialog(page)).to_contain_text("too late")
    assert model.describe()["n"] == rows


def test_a_second_tab_leaves_it_alone(page, context, new_model):
    fail(page, model := new_model())
    with context.new_page() as other:
        open_page(other, model)
        drop(other, "data.csv", SOUND)
        expect(notice(other)).to_contain_text("Another tab")
    button(page, "Keep these rows").click()
    expect(notice(page)).to_have_text(f"Learned {model.describe()['n']:,} rows.")
    wait_until(lambda: not page.evaluate("localStorage.length"))
