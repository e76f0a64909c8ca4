// The list of models, or a welcome while there is none.

import { call, modelLink } from "../kit/api.js";
import { starterCommands } from "../kit/commands.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count, number, rate } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { button, card, forWriters, table } from "../kit/widgets.js";
import { dropZone, uploadButton } from "../upload/dialog.js";
import { openCreate, openImport } from "./dialogs.js";
import { sparkline } from "./sparkline.js";

const PAGE_SIZE = 25;

// Outlives the page, so that coming back from a model finds the list as it was left.
let query = { search: "", offset: 0, limit: PAGE_SIZE };

function look(changes) {
  query = { ...query, ...changes };
  refresh();
}

function welcome() {
  return h(
    "div.stack",
    { hidden: true },
    dropZone(
      "Drop a CSV to get your first model",
      "Pick the column to predict, and see how well that works.",
    ),
    card(
      "Or stream samples in",
      "The first sample creates a model, and it appears here at once.",
      starterCommands(),
    ),
  );
}

function modelRows() {
  const element = h("tbody");
  const rowsFor = keyedChildren(element, (name) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("a", { href: modelLink(name) }, name)),
      h("td"),
      h("td"),
      h("td"),
      h("td"),
    ),
  );
  function show(models) {
    const rows = rowsFor(models.map((model) => model.name));
    for (const model of models) {
      const values = [
        count(model.n),
        rate(model.rate),
        number(model.recent_mae),
        sparkline(model.trend),
      ];
      values.forEach((value, index) => fill(rows.get(model.name).cells[index + 1], value));
    }
  }
  return { element, show };
}

function pager() {
  const place = h("span.hint");
  const previous = button("Previous", () =>
    look({ offset: Math.max(query.offset - PAGE_SIZE, 0) }),
  );
  const next = button("Next", () => look({ offset: query.offset + PAGE_SIZE }));
  function show({ models, offset, total }) {
    const shown = `${count(offset + 1)}–${count(offset + models.length)} of ${count(total, "model")}`;
    fill(place, total ? shown : `No model has “${query.search}” in its name.`);
    previous.hidden = next.hidden = total <= PAGE_SIZE;
    previous.disabled = offset === 0;
    next.disabled = offset + PAGE_SIZE >= total;
  }
  return { element: h("nav.pager", { "aria-label": "Pages" }, place, previous, next), show };
}

export function listPage() {
  const [empty, rows, pages] = [welcome(), modelRows(), pager()];
  const loading = h("p.hint", "Loading…");
  const search = h("input", {
    type: "search",
    value: query.search,
    placeholder: "Search by name",
    "aria-label": "Search models",
    oninput: () => look({ search: search.value, offset: 0 }),
  });
  const headings = ["Model", "Samples", "Rate", "Recent error", "Error trend"];
  const list = h(
    "section.card.models",
    { hidden: true },
    search,
    table(headings, rows.element),
    pages.element,
  );
  const actions = [button("Import", openImport), button("New model", openCreate)].map(forWriters);
  const heading = h(
    "header.heading",
    h("h1", { tabIndex: -1 }, "Models"),
    h("div.buttons", actions, uploadButton()),
  );

  async function poll() {
    const asked = query;
    const reply = await call("models", { query });
    if (asked !== query) return;
    if (query.offset && query.offset >= reply.total) {
      look({ offset: query.offset - PAGE_SIZE });
      return;
    }
    loading.remove();
    list.hidden = !reply.total && !query.search;
    empty.hidden = !list.hidden;
    rows.show(reply.models);
    pages.show(reply);
  }

  return { title: "Models", element: h("div.stack", heading, loading, empty, list), poll };
}
