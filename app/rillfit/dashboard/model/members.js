// A fleet's members, and one member's own fit.

import { call, modelPath } from "../kit/api.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count, number, percent } from "../kit/format.js";
import { pager } from "../kit/pager.js";
import { refresh } from "../kit/polling.js";
import {
  button,
  card,
  dialog,
  formDialog,
  forWriters,
  notify,
  picker,
  rowHeading,
  submitButton,
  table,
} from "../kit/widgets.js";

const PAGE_SIZE = 10;
const ORDERS = { skill: "Worst first", n: "Most samples", name: "By name" };

const memberPath = (name, key) => modelPath(name, `/members/${encodeURIComponent(key)}`);

function openErase(name, { key, n }) {
  const content = h("p", `Its ${count(n, "sample")} will be gone for good.`);
  formDialog(`Erase ${key}?`, content, submitButton("Erase", "danger"), async () => {
    await call(memberPath(name, key), { method: "DELETE" });
    notify(`Erased ${key}.`);
    refresh();
  });
}

async function openMember(model, key) {
  const member = await call(memberPath(model.name, key));
  const row = (name, ...values) =>
    h(
      "tr",
      rowHeading(name),
      values.map((value) => h("td", number(value))),
    );
  const rows = Object.entries(model.coefficients).map(([name, pooled]) =>
    row(name, member.coefficients[name], pooled),
  );
  const intercept = row(h("em", "Intercept"), member.intercept, model.intercept);
  const close = () => element.close();
  const erase = () => {
    close();
    openErase(model.name, member);
  };
  const element = dialog(
    key,
    h(
      "div.stack",
      h(
        "p.hint",
        `${count(member.n, "sample")}, with a recent error of ${number(member.recent_mae)}.`,
      ),
      table(["Column", "This member", "The fleet"], h("tbody", rows, intercept)),
      h("div.buttons", button("Close", close), forWriters(button("Erase", erase, "plain.risky"))),
    ),
  );
}

export function membersPanel(name) {
  let model;
  let query = { search: "", sort: "skill", offset: 0, limit: PAGE_SIZE };

  function look(changes) {
    query = { ...query, offset: 0, ...changes };
    draw().catch((error) => notify(error.message, "bad"));
  }

  const body = h("tbody");
  const rowsFor = keyedChildren(body, (key) => {
    const open = button(key, () => openMember(model, key), "link");
    return h("tr", rowHeading(open), h("td"), h("td"), h("td"));
  });
  const pages = pager("member", PAGE_SIZE, (offset) => look({ offset }));
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search members",
    oninput: () => look({ search: search.value }),
  });

  async function draw() {
    const asked = query;
    const { members, total } = await call(modelPath(name, "/members"), { query });
    if (asked !== query) return;
    const rows = rowsFor(members.map(({ key }) => key));
    for (const { key, n, recent_mae, skill } of members)
      [count(n), number(recent_mae), percent(skill)].forEach((value, index) =>
        fill(rows.get(key).cells[index + 1], value),
      );
    pages.show(query.offset, total);
  }

  const order = picker("Order of members", ORDERS, query.sort, (sort) => look({ sort }));
  const content = [
    h("div.filters", search, order),
    table(["Member", "Samples", "Recent error", "Skill"], body),
    pages.element,
  ];
  const hint = "Skill is the share of a simple guess’s error that a member’s fit avoids.";
  const element = card("Members", hint, content);
  function show(state) {
    ({ model } = state);
    element.hidden = !model.settings.by;
    return element.hidden || draw();
  }
  return { element, show };
}
