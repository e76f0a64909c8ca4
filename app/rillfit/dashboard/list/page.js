// The list of models, or a welcome while there is none.

import { call, modelLink } from "../kit/api.js";
import { exampleCommands } from "../kit/commands.js";
import { breakable, h } from "../kit/dom.js";
import { count, number, percent, rate } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { liveRows, pager, table } from "../kit/tables.js";
import { button, card, forWriters, picker } from "../kit/widgets.js";
import { dropZone, uploadButton } from "../upload/dialog.js";
import { readView, writeView } from "./address.js";
import { openCreate, openImport } from "./dialogs.js";
import { sparkline } from "./sparkline.js";

const PAGE_SIZE = 25;
const ORDERS = {
  name: "By name",
  verdict: "Worst verdict first",
  skill: "Least skill first",
  n: "Most samples",
  rate: "Busiest",
};
const FILTERS = {
  "": "Any verdict",
  "bad,warn": "Needs attention",
  bad: "Failing",
  unknown: "Too early to tell",
  good: "Good",
};
const ROOMY = ["Samples", "Rate", "Recent error", "Error trend"];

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
      "The first sample creates a model, which appears here at once. These make an example.",
      exampleCommands(),
    ),
  );
}

const figuresOf = (model) => [
  h(`span.status.${model.verdict.status}`, model.verdict.title),
  model.skill < -9 ? "under −900%" : percent(model.skill),
  count(model.n),
  rate(model.rate),
  number(model.recent_mae),
  sparkline(model.trend),
];

export function listPage() {
  let view = readView();
  function look(changes) {
    writeView((view = { ...view, offset: 0, ...changes }));
    refresh();
  }

  const [empty, body] = [welcome(), h("tbody")];
  const link = (name) => h("a", { href: modelLink(name) }, breakable(name));
  const showRows = liveRows(body, link, ["td.words", "td", ...ROOMY.map(() => "td.roomy")]);
  const pages = pager("model", PAGE_SIZE, (offset) => look({ offset }));
  const loading = h("p.hint", "Loading…");
  const search = h("input", {
    type: "search",
    value: view.search,
    placeholder: "Search by name",
    "aria-label": "Search models",
    oninput: () => look({ search: search.value }),
  });
  const filter = picker("Verdicts to show", FILTERS, view.status, (status) => look({ status }));
  const order = picker("Order of models", ORDERS, view.sort, (sort) => look({ sort }));
  const list = h(
    "section.card.models",
    { hidden: true },
    h("div.filters", search, filter, order),
    table(["Model", "Verdict", "Skill", ...ROOMY], body, ROOMY),
    pages.element,
  );
  const actions = [button("Import", openImport), button("New model", openCreate)].map(forWriters);
  const heading = h(
    "header.heading",
    h("h1", { tabIndex: -1 }, "Models"),
    h("div.buttons", actions, uploadButton()),
  );

  async function poll() {
    const asked = view;
    const status = view.status.split(",").filter(Boolean);
    const reply = await call("models", { query: { ...view, status, limit: PAGE_SIZE } });
    if (asked !== view) return;
    loading.remove();
    list.hidden = !reply.total && !view.search && !view.status;
    empty.hidden = !list.hidden;
    showRows(new Map(reply.models.map((model) => [model.name, figuresOf(model)])));
    pages.show(reply.offset, reply.total);
  }

  return { title: "Models", element: h("div.stack", heading, loading, empty, list), poll };
}
