// Previewing a refit beside the current fit, applying it, and rolling it back.

import { call, modelPath, TOP } from "../kit/api.js";
import { chart } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { count, number } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import {
  button,
  card,
  field,
  form,
  forWriters,
  notify,
  option,
  submitButton,
  table,
} from "../kit/widgets.js";
import { fitFigure } from "./fit.js";
import { METHODS, told } from "./methods.js";

function methodChoices(onChange) {
  const method = h(
    "select",
    Object.entries(METHODS).map(([key, { label }]) => option(key, label)),
  );
  const [fields, purpose] = [h("div.fields.methods", field("Method", method)), h("p.hint")];
  const numberField = (name, label, placeholder) =>
    field(label, h("input", { name, placeholder, type: "number", step: "any", min: 0 }));

  function offer() {
    const { options, purpose: text } = METHODS[method.value];
    while (fields.children.length > 1) fields.lastChild.remove();
    fields.append(
      ...Object.entries(options).map(([key, label]) => numberField(key, label, "Automatic")),
    );
    fields.append(numberField("last", "Newest samples to use", "All"));
    fill(purpose, text);
  }

  function values() {
    const given = [...fields.querySelectorAll("input")].filter((input) => input.value);
    return {
      method: method.value,
      ...Object.fromEntries(given.map((input) => [input.name, input.valueAsNumber])),
    };
  }

  method.onchange = offer;
  fields.oninput = onChange;
  offer();
  return { elements: [fields, purpose], values };
}

function comparison(model, candidate) {
  const [now, next] = [model, candidate].map(
    ({ coefficients }) => new Map(Object.entries(coefficients)),
  );
  const row = (name, ...values) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      values.map((value) => h("td", number(value))),
    );
  const rows = [...new Set([...now.keys(), ...next.keys()])].map((name) =>
    row(name, now.get(name), next.get(name)),
  );
  const intercept =
    model.settings.intercept && row(h("em", "Intercept"), model.intercept, candidate.intercept);
  return table(["Column", "Current", "Preview"], h("tbody", rows, intercept));
}

export function refitPanel(name, plottedFeature, closed) {
  const [outcome, numbers] = [h("p", { role: "status" }), h("div.scroller", { tabIndex: 0 })];
  const canvas = chart("The preview beside the current fit", closed);
  const choices = methodChoices(() => (preview.hidden = true));
  const post = (route, json, query) =>
    call(modelPath(name, route), { method: "POST", query: { top: TOP, ...query }, json });
  let model, previewed;

  async function showPreview() {
    preview.hidden = true;
    previewed = choices.values();
    const candidate = await post(
      "/refit",
      { ...previewed, apply: false },
      { plot: plottedFeature() ?? "" },
    );
    const current = await call(modelPath(name, "/plot"), {
      query: { feature: candidate.plot.feature },
    });
    const { label } = METHODS[candidate.method];
    fill(
      outcome,
      h("b", label),
      ` used ${count(candidate.n_used, "sample")}. ${told(candidate)} Nothing has changed yet.`,
    );
    fill(numbers, comparison(model, candidate));
    canvas.show(() =>
      fitFigure(
        [
          ["Current", current, "accent"],
          ["Preview", candidate.plot, "orange"],
        ],
        model.settings,
      ),
    );
    preview.hidden = false;
    preview.scrollIntoView({ block: "nearest" });
  }

  function dismiss() {
    preview.hidden = true;
    previewButton.focus({ preventScroll: true });
  }

  async function change(route, json, message) {
    await post(route, json);
    dismiss();
    notify(message);
    refresh();
  }

  const apply = () => change("/refit", previewed, "Applied. Learning goes on from the new fit.");
  const decision = h("div.buttons", button("Discard", dismiss), button("Apply", apply, "primary"));
  const preview = h(
    "div.stack.preview",
    { hidden: true },
    h("div.heading", outcome, decision),
    h("div.row", canvas.element, numbers),
  );
  const previewButton = forWriters(submitButton("Preview"));
  const rollBack = forWriters(
    button("Roll back", () => change("/rollback", {}, "Rolled back. Later samples were kept.")),
  );
  const content = [form(showPreview, choices.elements, previewButton), preview];
  return {
    element: card(
      "Refit",
      "See what another method makes of the same samples before you apply it.",
      h("div.stack.refit", content),
      rollBack,
    ),
    show(state) {
      ({ model } = state);
      rollBack.hidden = !model.can_roll_back;
    },
  };
}
