// Relearning a model's samples under other settings, and going back.

import { call, modelPath, putSettings } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { learnFrom, learningChoices } from "../kit/learning.js";
import { refresh } from "../kit/polling.js";
import { checkbox, field, formDialog, notify, submitButton, tick } from "../kit/widgets.js";
import { METHODS } from "./methods.js";

// What was worked out from the model before this moment no longer holds.
export const lastChange = ({ events }) => events.findLast(({ kind }) => kind !== "drift")?.time;

// The refit or rebuild that the model goes on from.
export function changeInForce({ events }) {
  const changes = [];
  for (const event of events) {
    if (event.kind === "rollback") changes.pop();
    else if (["refit", "rebuild"].includes(event.kind)) changes.push(event);
  }
  return changes.at(-1);
}

function named({ kind, method, n, time }) {
  const what = method ? `${METHODS[method]?.label ?? method} refit` : kind;
  const when = new Date(1000 * time).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return `the ${what} of ${when}, after sample ${count(n)}`;
}

export function whatRebuildUndoes({ model, metrics }) {
  const change = changeInForce(metrics);
  const kept = count(Math.min(model.n, model.settings.retain), "sample");
  return [
    `The model learns afresh from the newest ${kept} at most, and its accuracy is scored again.`,
    change?.kind === "refit" && `That undoes ${named(change)}.`,
    "You can roll this back.",
  ]
    .filter(Boolean)
    .join(" ");
}

// `settings` is asked when the form is sent. Older samples are dropped only once that is ticked.
export function rebuildDialog(state, content, settings) {
  const { name } = state.model;
  const forget = tick(false);
  const older = checkbox(forget, "Go on without the older samples", "Roll back brings them back.");
  older.hidden = true;
  const parts = [h("p.hint", whatRebuildUndoes(state)), content, older];
  formDialog(`Rebuild ${name}`, parts, submitButton("Rebuild"), () =>
    rebuild(name, { ...settings(), forget_older: forget.checked }).catch((error) => {
      if (error.code === "needs_forget_older") older.hidden = false;
      throw error;
    }),
  );
}

export async function rebuild(name, settings) {
  const { replayed } = await putSettings(name, { ...settings, from: name });
  notify(`Rebuilt from ${count(replayed, "sample")}.`);
  refresh();
}

function missingValues(values) {
  const input = h("input", { value: values.join("; "), placeholder: "-999; n/a" });
  const words = () => input.value.split(";").map((word) => word.trim());
  return {
    element: field("Values that mean “missing”, separated by semicolons", input),
    values: () =>
      words()
        .filter(Boolean)
        .map((word) => (Number.isFinite(+word) ? +word : word)),
  };
}

// `cure` has settings that the form starts from, in place of the model's.
export async function openRebuild(state, cure = {}) {
  const { name, settings, notices } = state.model;
  const { features } = await call(modelPath(name, "/features"));
  const wanted = { ...settings, ...cure };
  const flagged = notices.flatMap(({ columns = [] }) => columns);
  const names = [...new Set([...wanted.ignore, ...flagged, ...Object.keys(features)])];
  const columns = names.filter((column) => column !== settings.target);
  const ticks = columns.map((column) => tick(!wanted.ignore.includes(column)));
  const list = h("div.columns", ...ticks.map((box, place) => checkbox(box, columns[place])));
  const [learning, missing] = [learningChoices(wanted), missingValues(wanted.missing_values)];
  const gaps =
    settings.ignore.length > 0 &&
    h("p.hint", "A column that you tick again is missing from samples that came while it was off.");
  rebuildDialog(state, [learnFrom(list), gaps, learning.element, missing.element], () => ({
    ...cure,
    ...learning.settings(),
    ignore: columns.filter((_, place) => !ticks[place].checked),
    missing_values: missing.values(),
  }));
}

export function openRollBack({ model, metrics }) {
  const change = changeInForce(metrics);
  const settings = change?.kind === "rebuild" ? ", and brings back the settings before it" : "";
  const content = h(
    "p",
    `This undoes ${change ? named(change) : "the last refit or rebuild"}${settings}.`,
    " Samples that came since are kept. The rollback itself cannot be undone.",
  );
  formDialog(`Roll back ${model.name}?`, content, submitButton("Roll back"), async () => {
    await call(modelPath(model.name, "/rollback"), { method: "POST", query: { top: 1 } });
    notify("Rolled back. Later samples were kept.");
    refresh();
  });
}
