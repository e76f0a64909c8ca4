// Previewing a refit beside the current fit, applying it, and rolling it back.

import { call, modelPath, TOP } from "../kit/api.js";
import { chart } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { count, number } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { fitsTable } from "../kit/tables.js";
import {
  button,
  card,
  field,
  form,
  forWriters,
  notify,
  option,
  submitButton,
} from "../kit/widgets.js";
import { fitFigure } from "./fit.js";
import { CLEAR_GAIN } from "./improve.js";
import { METHODS, told } from "./methods.js";
import { lastChange, openRollBack } from "./rebuild.js";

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

function gainOf(error, errorBefore) {
  if (error < errorBefore * (1 - CLEAR_GAIN)) return ["good", "It helps."];
  if (error > errorBefore * (1 + CLEAR_GAIN)) return ["bad", "It is worse."];
  return ["unknown", "It makes little difference."];
}

function judgement({ n, current, preview }) {
  if (current.mae === null || preview.mae === null)
    return h("p.callout.unknown", "There are too few samples to tell whether it helps.");
  const [tone, finding] = gainOf(preview.mae, current.mae);
  return h(
    `p.callout.${tone}`,
    h("b", finding),
    ` On the newest ${count(n, "sample")} it misses by ${number(preview.mae)},`,
    ` and the current fit by ${number(current.mae)}. Its verdict: ${preview.verdict.title}.`,
  );
}

// Each fit is drawn among points that are adjusted for that fit, on one scale.
function sideBySide({ current, preview }, settings) {
  const heights = [current, preview].flatMap(({ plot }) => [...plot.y, ...plot.fitted]);
  const scale = { autorangeoptions: { include: [Math.min(...heights), Math.max(...heights)] } };
  const figureOf = (plot, tone) => () => {
    const figure = fitFigure(plot, settings, tone);
    return figure && { ...figure, y: { ...figure.y, ...scale } };
  };
  return [figureOf(current.plot, "accent"), figureOf(preview.plot, "orange")];
}

export function refitPanel(name, plottedFeature, closed) {
  const outcome = h("div.stack", { role: "status" });
  const numbers = h("div.scroller", { tabIndex: 0 });
  const titles = ["The current fit", "The preview"];
  const canvases = titles.map((title) => chart(title, closed));
  const choices = methodChoices(() => (preview.hidden = true));
  const post = (json, query) =>
    call(modelPath(name, "/refit"), { method: "POST", query: { top: TOP, ...query }, json });
  const changeNow = async () => lastChange(await call(modelPath(name, "/metrics")));
  let state, previewed, basis;

  async function showPreview() {
    preview.hidden = true;
    [previewed, basis] = [choices.values(), await changeNow()];
    const fit = await post({ ...previewed, apply: false }, { trial: true, plot: plottedFeature() });
    const used = ` used ${count(fit.n_used, "sample")}. ${told(fit)} Nothing has changed yet.`;
    fill(outcome, h("p", h("b", METHODS[fit.method].label), used), judgement(fit.trial));
    const [{ settings }, fits] = [state.model, [fit.trial.current, fit.trial.preview]];
    fill(numbers, fitsTable(["Current", "Preview"], fits, settings.intercept));
    sideBySide(fit.trial, settings).forEach((figure, side) => canvases[side].show(figure));
    preview.hidden = false;
    preview.scrollIntoView({ block: "nearest" });
  }

  function dismiss() {
    preview.hidden = true;
    previewButton.focus({ preventScroll: true });
  }

  async function apply() {
    const outdated = basis !== (await changeNow());
    if (!outdated) await post(previewed);
    dismiss();
    if (outdated) throw new Error("The model has changed since the preview. Preview it again.");
    notify("Applied. Learning goes on from the new fit.");
    refresh();
  }

  const decision = h("div.buttons", button("Discard", dismiss), button("Apply", apply, "primary"));
  const charts = canvases.map(({ element }, side) => h("div", h("h3", titles[side]), element));
  const preview = h(
    "div.stack.preview",
    { hidden: true },
    outcome,
    h("div.row", charts, numbers),
    decision,
  );
  const previewButton = forWriters(submitButton("Preview"));
  const rollBack = forWriters(button("Roll back", () => openRollBack(state)));
  const content = [form(showPreview, choices.elements, previewButton), preview];
  return {
    element: card(
      "Refit",
      "See what another method makes of the same samples before you apply it.",
      h("div.stack.refit", content),
      rollBack,
    ),
    show(next) {
      state = next;
      rollBack.hidden = !state.model.can_roll_back;
      if (lastChange(state.metrics) !== basis) preview.hidden = true;
    },
  };
}
