"""Files for the dashboard's upload, and faults between the page and the service."""

from base64 import b64encode

from playwright.sync_api import expect

from rillfit.store.keys import Keys
from tests.support.browser import model_address

DROP = """([name, bytes, copies]) => {
    const dataTransfer = new DataTransfer();
    const content = Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0));
    while (copies--) dataTransfer.items.add(new File([content], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
LOSE_REPLIES = """([mark, first, last]) => {
    const send = (window.plainFetch ??= fetch);
    let count = 0;
    window.fetch = async (url, options) => {
        const place = `${options.method} ${url}`.includes(mark) && ++count;
        const response = await send(url, options);
        if (place < first || place > last) return response;
        throw new TypeError("lost");
    };
}"""


def table(rows, faults=None):
    """A CSV. `faults` has other lines for some rows, which count from 1."""
    lines = {row: f"{row},{2 * row + row % 5}" for row in range(1, rows + 1)} | (faults or {})
    return "\n".join(["a,y", *lines.values(), ""])


def open_page(page, model=None):
    page.goto(model_address(model.name) if model else "/#/")
    expect(page.get_by_role("heading", level=1)).to_have_text(model.name if model else "Models")
    if model:
        expect(page.locator(".facts")).to_contain_text("Predicts")


def drop(page, name, content, copies=1):
    encoded = b64encode(content.encode() if isinstance(content, str) else content)
    page.evaluate(DROP, [name, encoded.decode(), copies])


def lose_replies(page, mark, first=1, last=10**6):
    """Of the requests with `mark` in their method or address, these arrive and seem not to."""
    page.evaluate(LOSE_REPLIES, [mark, first, last])


def clear_deletion(redis_server, name):
    """The receipt of a keyed deletion stays for a day, which the leak check would report."""
    redis_server.call("DEL", *Keys.of(name))


def dialog(page):
    return page.get_by_role("dialog")


def notice(page):
    return page.locator("#notice")
