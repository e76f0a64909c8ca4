// A fleet's members, and one member's own fit.

import { call, modelPath } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { count, number, percent } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { fitsTable, liveRows, pager, table } from "../kit/tables.js";
import {
  button,
  card,
  complain,
  dialog,
  formDialog,
  forWriters,
  notify,
  picker,
  submitButton,
} from "../kit/widgets.js";

const PAGE_SIZE = 10;
const ORDERS = { skill: "Worst first", n: "Most samples", name: "By name" };

const figuresOf = ({ n, recent_mae, skill }) => [count(n), number(recent_mae), percent(skill)];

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
  const close = () => element.close();
  const erase = () => {
    close();
    openErase(model.name, member);
  };
  const facts = `${count(member.n, "sample")}, with a recent error of ${number(member.recent_mae)}.`;
  const content = [
    h("p.hint", facts),
    fitsTable(["The fleet", "This member"], [model, member], model.settings.intercept),
    h("div.buttons", button("Close", close), forWriters(button("Erase", erase, "plain.risky"))),
  ];
  const element = dialog(key, h("div.stack", content));
}

export function membersPanel(name) {
  let model;
  let query = { search: "", sort: "skill", offset: 0, limit: PAGE_SIZE };

  function look(changes) {
    query = { ...query, offset: 0, ...changes };
    draw().catch(complain);
  }

  const body = h("tbody");
  const opener = (key) => button(key, () => openMember(model, key), "link");
  const showRows = liveRows(body, opener, ["td", "td", "td"]);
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
    showRows(new Map(members.map((member) => [member.key, figuresOf(member)])));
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
