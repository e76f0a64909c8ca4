// A form to try a prediction, which starts from the newest sample.

import { call, modelPath, TOP } from "../kit/api.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count, number, percent, range } from "../kit/format.js";
import { rowHeading } from "../kit/tables.js";
import { card, field, form, option, submitButton } from "../kit/widgets.js";
import { effectBar } from "./coefficients.js";
import { lastChange } from "./rebuild.js";

const SHOWN_SHARES = 5;

async function newestRow(name) {
  const page = (offset) => call(modelPath(name, "/samples"), { query: { offset, limit: 1 } });
  const { samples } = await page(Math.max((await page(0)).total - 1, 0));
  return new Map(Object.entries(samples[0]?.x ?? {}));
}

function shares({ average, effects }) {
  const largest = Object.entries(effects ?? {}).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const row = ([name, share]) =>
    h(
      "tr",
      rowHeading(name),
      h("td", effectBar(share, Math.abs(largest[0][1]))),
      h("td", share > 0 && "+", number(share)),
    );
  return (
    largest.length > 1 &&
    h(
      "table",
      h("caption.hint", `What moves it most from the average row’s ${number(average)}`),
      h("tbody", largest.slice(0, SHOWN_SHARES).map(row)),
    )
  );
}

function answer(reply, target, share) {
  const { prediction, lower, upper, n, missing, unseen, extrapolated, explanation } = reply;
  const { quantile, member_n, warming_up, stale } = reply;
  const remarks = [
    extrapolated?.length && `Far outside what it has learned: ${extrapolated.join(", ")}.`,
    member_n === 0 && "This member is new, so it gets the fleet’s fit.",
    missing?.length && `Predicted without ${missing.join(", ")}.`,
    unseen?.length && `Never seen before, so taken as average: ${unseen.join(", ")}.`,
    warming_up && "The model is still warming up.",
    stale && "Redis is away, so this comes from the last known fit.",
  ];
  const interval = lower === null ? "No interval yet" : `95% interval: ${range(lower, upper)}`;
  return [
    h(
      "p.answer",
      h("span.hint", target),
      h("strong", number(prediction, upper - lower)),
      h("span.hint", `${interval}, as of sample ${count(n)}`),
      quantile != null &&
        h(
          "span",
          `${percent(share)} of the time it stays under ${number(quantile, upper - lower)}.`,
        ),
    ),
    remarks.filter(Boolean).map((remark) => h("p.callout.warn", remark)),
    explanation && shares(explanation),
  ];
}

export function predictPanel(name) {
  const [fields, result] = [h("div.fields"), h("div.stack", { role: "status" })];
  const quantile = h("input", {
    type: "number",
    min: 0.1,
    max: 99.9,
    step: "any",
    placeholder: "None",
  });
  let model, features, example, basis, seen, answered;
  let labels = new Map();
  let made = 0;

  const labelsFor = keyedChildren(fields, (feature) => {
    const id = `levels-${made++}`;
    const levels = features.get(feature) && { list: id };
    return field(feature, [
      h("input", { value: example.get(feature) ?? "", autocomplete: "off", ...levels }),
      h("datalist", { id }),
    ]);
  });

  // A row of a sparse model has few of its features, so the form edits the example's.
  function featureNames() {
    const { learner, by, ignore } = model.settings;
    const known = learner === "sgd" && features.size > TOP ? example.keys() : features.keys();
    const used = [...known].filter((one) => !ignore.includes(one));
    return [...new Set([by ?? [], used].flat())];
  }

  async function predict() {
    const given = [...labels].filter(([, { control }]) => control.value.trim());
    const x = Object.fromEntries(given.map(([feature, { control }]) => [feature, control.value]));
    const share = quantile.value ? quantile.value / 100 : null;
    const query = { _explain: true, _quantile: share };
    const asked = (answered = {});
    const reply = await call(modelPath(name, "/predict"), {
      method: "POST",
      query,
      json: { x },
    }).catch((error) => {
      fill(result);
      throw error;
    });
    if (asked === answered) fill(result, answer(reply, model.settings.target, share));
  }

  // An answer belongs to the values that were sent.
  function withdraw() {
    answered = null;
    fill(result);
  }

  const buttons = [submitButton("Predict"), field("Quantile, in %", quantile)];
  const inputs = form(predict, h("div.scroller", fields), buttons);
  inputs.addEventListener("input", withdraw);

  async function show(state) {
    const renamed = features !== state.features;
    ({ model, features } = state);
    example ??= await newestRow(name);
    labels = labelsFor(featureNames());
    for (const [feature, label] of renamed ? labels : [])
      label.lastChild.replaceChildren(
        ...(features.get(feature) ?? []).map((level) => option(level)),
      );
    // The answer is renewed when the fit jumps, as after a refit, but not at every sample.
    const change = lastChange(state.metrics) ?? 0;
    const amended = model.n <= seen;
    if ((change !== basis || amended) && inputs.isConnected) inputs.requestSubmit();
    [basis, seen] = [change, model.n];
  }

  const hint = "Filled in from the newest sample. Leave a field empty if it is unknown.";
  return { element: card("Try a prediction", hint, h("div.stack.predict", inputs, result)), show };
}
