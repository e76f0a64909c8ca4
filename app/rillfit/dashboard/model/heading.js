// A model's name, its facts in brief, and the actions on the whole of it.

import { call, download, modelPath, putSettings } from "../kit/api.js";
import { fill, h } from "../kit/dom.js";
import { count, number, rate } from "../kit/format.js";
import { columnChoices, learningChoices } from "../kit/learning.js";
import { button, formDialog, forWriters, notify, submitButton } from "../kit/widgets.js";
import { uploadButton } from "../upload/dialog.js";

const MOST_SAMPLES = 100_000; // in one reply

function tags({ learner, half_life, robust, horizon }) {
  return [
    learner === "sgd" && "SGD",
    half_life === "auto" ? "Follows drift" : half_life && `Half-life ${number(half_life)}`,
    robust && "Resists outliers",
    horizon > 1 && `${count(horizon)} ahead`,
  ].filter(Boolean);
}

function openRebuild({ name, settings, features }) {
  const [columns, learning] = [
    columnChoices(Object.keys(features), settings.ignore),
    learningChoices(settings),
  ];
  const hint = `The model learns afresh from the samples it keeps, the newest ${count(settings.retain)} at most.`;
  const content = [
    h("p.hint", hint, " You can roll this back."),
    columns.element,
    learning.element,
  ];
  formDialog(`Rebuild ${name}`, content, submitButton("Rebuild"), async () => {
    const ignore = [...new Set([...settings.ignore, ...columns.unticked()])];
    const { replayed } = await putSettings(name, { from: name, ignore, ...learning.settings() });
    notify(`Rebuilt from ${count(replayed, "sample")}.`);
  });
}

function openDelete({ name, n }) {
  const content = h(
    "p",
    `The model and its ${count(n, "sample")} will be gone for good. Export it first to keep a copy.`,
  );
  formDialog(`Delete ${name}?`, content, submitButton("Delete", "danger"), async () => {
    await call(modelPath(name), { method: "DELETE" });
    notify(`Deleted ${name}.`);
    location.hash = "#/";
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

export function heading(name, model) {
  const facts = h("p.facts");
  const actions = h(
    "div.buttons",
    { hidden: true },
    uploadButton("Add CSV", model, "plain"),
    forWriters(button("Rebuild", () => openRebuild(model()))),
    button("Download samples", () => downloadSamples(name)),
    forWriters(button("Export", () => download(modelPath(name, "/export"), {}, `${name}.rillfit`))),
    forWriters(button("Delete", () => openDelete(model()), "plain.risky")),
  );
  const title = h(
    "div",
    h("a.back", { href: "#/" }, "← Models"),
    h("h1", { tabIndex: -1 }, name),
    facts,
  );
  return {
    element: h("header.heading", title, actions),
    show(shown, perSecond) {
      actions.hidden = !shown;
      if (!shown) return fill(facts);
      const { settings, n, columns } = shown;
      const sizes = [count(n, "sample"), count(columns, "column"), rate(perSecond)].join(" · ");
      const badges = tags(settings).map((tag) => h("span.tag", tag));
      fill(facts, h("span", "Predicts ", h("b", settings.target), ` · ${sizes}`), badges);
    },
  };
}
