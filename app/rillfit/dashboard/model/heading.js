// A model's name, its facts in brief, and the actions on the whole of it.

import { call, download, modelPath } from "../kit/api.js";
import { breakable, fill, h } from "../kit/dom.js";
import { count, rate } from "../kit/format.js";
import { button, formDialog, forWriters, notify, submitButton } from "../kit/widgets.js";
import { listLink } from "../list/address.js";
import { uploadButton } from "../upload/dialog.js";
import { openRebuild } from "./rebuild.js";
import { inWords } from "./settings.js";

const MOST_SAMPLES = 100_000; // in one reply

function openDelete({ name, n }) {
  const content = h(
    "p",
    `The model and its ${count(n, "sample")} will be gone for good. Export it first to keep a copy.`,
  );
  formDialog(`Delete ${name}?`, content, submitButton("Delete", "danger"), async () => {
    await call(modelPath(name), { method: "DELETE" });
    notify(`Deleted ${name}.`);
    location.hash = listLink();
  });
}

async function downloadSamples(name) {
  const path = modelPath(name, "/samples");
  const { total } = await call(path, { query: { limit: 1 } });
  const { limit } = await call(path, { query: { offset: total, limit: MOST_SAMPLES } });
  await download(path, { format: "csv", offset: Math.max(total - limit, 0), limit }, `${name}.csv`);
  if (total > limit)
    notify(
      `The file has the newest ${count(limit)} of ${count(total, "sample")}. Export keeps all.`,
    );
}

export function heading(name, state) {
  const model = () => state()?.model;
  const facts = h("p.facts");
  const actions = h(
    "div.buttons",
    { hidden: true },
    uploadButton("Add CSV", model, "plain"),
    forWriters(button("Rebuild", () => openRebuild(state()))),
    button("Download samples", () => downloadSamples(name)),
    forWriters(button("Export", () => download(modelPath(name, "/export"), {}, `${name}.rillfit`))),
    forWriters(button("Delete", () => openDelete(model()), "plain.risky")),
  );
  const title = h(
    "div",
    h("a.back", { href: listLink() }, "← Models"),
    h("h1", { tabIndex: -1 }, breakable(name)),
    facts,
  );
  return {
    element: h("header.heading", title, actions),
    show(shown, perSecond) {
      actions.hidden = !shown;
      if (!shown) return fill(facts);
      const { settings, n, columns } = shown;
      const sizes = [count(n, "sample"), count(columns, "column"), rate(perSecond)].join(" · ");
      const badges = inWords(settings).map((tag) => h("span.tag", tag));
      fill(facts, h("span", "Predicts ", h("b", settings.target), ` · ${sizes}`), badges);
    },
  };
}
