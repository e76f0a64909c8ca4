// One model, live. Each panel is { element, show({ model, metrics }) }.

import { call, modelPath, TOP } from "../kit/api.js";
import { starterCommands } from "../kit/commands.js";
import { fill, h } from "../kit/dom.js";
import { card } from "../kit/widgets.js";
import { dropZone } from "../upload/dialog.js";
import { accuracyPanels } from "./accuracy.js";
import { coefficientsPanel, pathsPanel } from "./coefficients.js";
import { fitPanel } from "./fit.js";
import { heading } from "./heading.js";
import { predictPanel } from "./predict.js";
import { refitPanel } from "./refit.js";
import { verdictPanel } from "./verdict.js";

function emptyState(name, model) {
  return h(
    "div.stack",
    dropZone("This model has no samples yet", "Drop a CSV here to teach it.", model),
    card("Or stream samples in", "This page follows as they arrive.", starterCommands(name)),
  );
}

export function modelPage(name) {
  const closing = new AbortController();
  const closed = closing.signal;
  let model = null;
  let seen = null;

  const top = heading(name, () => model);
  const fit = fitPanel(name, closed);
  const { errors, predictions, residuals, coverage } = accuracyPanels(closed);
  const refit = refitPanel(name, fit.feature, closed);
  const rows = [
    [verdictPanel()],
    [errors, fit],
    [coefficientsPanel(), predictPanel(name)],
    [refit],
    [predictions, residuals],
    [pathsPanel(closed), coverage],
  ];
  const panels = h(
    "div.stack",
    rows.map((row) =>
      h(
        "div.row",
        row.map((panel) => panel.element),
      ),
    ),
  );
  const body = h("div", h("p.hint", "Loading…"));

  function display(content) {
    if (body.firstChild !== content) body.replaceChildren(content);
  }

  async function update() {
    const { rate, ...metrics } = await call(modelPath(name, "/metrics"));
    // Whatever changes a fit also shows in the metrics, and they are far cheaper to ask for.
    const state = JSON.stringify(metrics);
    if (state !== seen) {
      model = await call(modelPath(name), { query: { top: TOP } });
      display(model.n ? panels : emptyState(name, () => model));
      if (model.n) await Promise.all(rows.flat().map((panel) => panel.show({ model, metrics })));
      seen = state;
    }
    top.show(model, rate);
  }

  async function poll() {
    try {
      await update();
    } catch (error) {
      if (![404, 409, 422].includes(error.status)) throw error;
      model = seen = null;
      top.show(null);
      fill(body, h("p.callout.bad", error.message));
    }
  }

  const element = h("div.stack", top.element, body);
  return { title: name, element, poll, model: () => model, close: () => closing.abort() };
}
