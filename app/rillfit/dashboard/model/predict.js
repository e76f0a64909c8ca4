// A form to try a prediction, which starts from the newest sample.

import { call, modelPath, TOP } from "../kit/api.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count, number, range } from "../kit/format.js";
import { card, field, form, option, submitButton } from "../kit/widgets.js";
import { effectBar } from "./coefficients.js";

const SHOWN_SHARES = 5;

async function newestRow(name) {
  const page = (offset) => call(modelPath(name, "/samples"), { query: { offset, limit: 1 } });
  const { samples } = await page(Math.max((await page(0)).total - 1, 0));
  return new Map(Object.entries(samples[0]?.x ?? {}));
}

// A date's share counts the days since 1970, which would dwarf the others and say nothing.
function shares({ contributions }, features) {
  const largest = Object.entries(contributions)
    .filter(([name]) => features[name]?.type !== "date")
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const row = ([name, share]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      h("td", effectBar(share, Math.abs(largest[0][1]))),
      h("td", number(share)),
    );
  return (
    largest.length > 1 &&
    h(
      "table",
      h("caption.hint", "Largest shares of the prediction"),
      h("tbody", largest.slice(0, SHOWN_SHARES).map(row)),
    )
  );
}

function answer(
  { prediction, lower, upper, n, missing, unseen, warming_up, stale, explanation },
  { settings, features },
) {
  const remarks = [
    missing?.length && `Predicted without ${missing.join(", ")}.`,
    unseen?.length && `Never seen before, so taken as average: ${unseen.join(", ")}.`,
    warming_up && "The model is still warming up.",
    stale && "Redis is away, so this comes from the last known fit.",
  ];
  const interval = lower === null ? "No interval yet" : `95% interval: ${range(lower, upper)}`;
  return [
    h(
      "p.answer",
      h("span.hint", settings.target),
      h("strong", number(prediction)),
      h("span.hint", `${interval}, as of sample ${count(n)}`),
    ),
    remarks.filter(Boolean).map((remark) => h("p.callout.warn", remark)),
    explanation && shares(explanation, features),
  ];
}

export function predictPanel(name) {
  const [fields, result] = [h("div.fields"), h("div.stack", { role: "status" })];
  let model, example, lastEvent;
  let labels = new Map();
  let made = 0;

  const labelsFor = keyedChildren(fields, (feature) => {
    const id = `levels-${made++}`;
    const levels = model.features[feature]?.type === "category" && { list: id };
    return field(feature, [
      h("input", { value: example.get(feature) ?? "", autocomplete: "off", ...levels }),
      h("datalist", { id }),
    ]);
  });

  // Only some features of a wide model are named. The form then edits the start of the example.
  function featureNames() {
    const named = Object.keys(model.features);
    const all = named.length < TOP ? named : [...new Set([...example.keys(), ...named])];
    return all.filter((feature) => !model.settings.ignore.includes(feature));
  }

  async function predict() {
    const x = new Map(featureNames().map((feature) => [feature, example.get(feature)]));
    for (const [feature, { control }] of labels) {
      if (control.value.trim()) x.set(feature, control.value);
      else x.delete(feature);
    }
    const request = {
      method: "POST",
      query: { _explain: true },
      json: { x: Object.fromEntries(x) },
    };
    const reply = await call(modelPath(name, "/predict"), request).catch((error) => {
      fill(result);
      throw error;
    });
    fill(result, answer(reply, model));
  }

  const inputs = form(predict, h("div.scroller", fields), submitButton("Predict"));

  async function show(state) {
    ({ model } = state);
    example ??= await newestRow(name);
    labels = labelsFor(featureNames().slice(0, TOP));
    for (const [feature, label] of labels) {
      fill(
        label.lastChild,
        model.features[feature]?.levels?.map((level) => option(level)),
      );
    }
    // The answer is renewed when the fit jumps, as after a refit, but not at every sample.
    const event = JSON.stringify(
      state.metrics.events.findLast(({ kind }) => kind !== "drift") ?? null,
    );
    if (event !== lastEvent && inputs.isConnected) inputs.requestSubmit();
    lastEvent = event;
  }

  const hint = "Filled in from the newest sample. Leave a field empty if it is unknown.";
  return { element: card("Try a prediction", hint, h("div.stack.predict", inputs, result)), show };
}
