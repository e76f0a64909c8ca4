// One model, live. Each panel is { element, show({ model, metrics, features }) }.

import { call, modelPath, TOP } from "../kit/api.js";
import { commandToFillIn } from "../kit/commands.js";
import { fill, h } from "../kit/dom.js";
import { explained } from "../kit/refusals.js";
import { card } from "../kit/widgets.js";
import { dropZone } from "../upload/dialog.js";
import { accuracyPanels } from "./accuracy.js";
import { coefficientsPanel, pathsPanel } from "./coefficients.js";
import { curvesPanel } from "./curves.js";
import { fitPanel } from "./fit.js";
import { heading } from "./heading.js";
import { membersPanel } from "./members.js";
import { predictPanel } from "./predict.js";
import { refitPanel } from "./refit.js";
import { verdictPanel } from "./verdict.js";

const REFUSED = [404, 409, 413, 422];

function emptyState(name, model) {
  return h(
    "div.stack",
    dropZone("This model has no samples yet", "Drop a CSV here to teach it.", model),
    card(
      "Or stream samples in",
      "Fill in your own. This page follows as they arrive.",
      commandToFillIn(name),
    ),
  );
}

// A panel that the service refuses says so, and leaves the others standing.
function contained({ element, show }) {
  const complaint = element.appendChild(h("p.callout.bad"));
  return async (state) => {
    try {
      await show(state);
      fill(complaint);
    } catch (error) {
      if (!REFUSED.includes(error.status)) throw error;
      fill(complaint, explained(error));
    }
  };
}

export function modelPage(name) {
  const closing = new AbortController();
  const closed = closing.signal;
  let state = null;
  let seen = null;
  const model = () => state?.model ?? null;

  const top = heading(name, () => state);
  const fit = fitPanel(name, closed);
  const { errors, predictions, residuals, coverage } = accuracyPanels(closed);
  const refit = refitPanel(name, fit.feature, closed);
  const rows = [
    [verdictPanel(name)],
    [errors, fit],
    [coefficientsPanel(), predictPanel(name)],
    [curvesPanel(name, closed), membersPanel(name)],
    [refit],
    [predictions, residuals],
    [pathsPanel(closed), coverage],
  ];
  const rowOf = (row) => h("div.row", ...row.map((panel) => panel.element));
  const panels = h("div.stack", rows.map(rowOf));
  const shows = rows.flat().map(contained);
  const body = h("div", h("p.hint", "Loading…"));

  function display(content) {
    if (body.firstChild !== content) body.replaceChildren(content);
  }

  // Every name, where the model itself lists only the first. They change with its columns.
  async function featuresOf({ columns, settings }) {
    const same = (old) =>
      old.columns === columns && `${old.settings.ignore}` === `${settings.ignore}`;
    if (state && same(state.model)) return state.features;
    return new Map(Object.entries((await call(modelPath(name, "/features"))).features));
  }

  async function update() {
    const { rate, ...metrics } = await call(modelPath(name, "/metrics"));
    // Whatever changes a fit also shows in the metrics, and they are far cheaper to ask for.
    const news = JSON.stringify(metrics);
    if (news !== seen) {
      const described = await call(modelPath(name), { query: { top: TOP } });
      state = { model: described, metrics, features: await featuresOf(described) };
      display(described.n ? panels : emptyState(name, model));
      if (described.n) await Promise.all(shows.map((show) => show(state)));
      seen = news;
    }
    top.show(state.model, rate);
  }

  async function poll() {
    try {
      await update();
    } catch (error) {
      if (!REFUSED.includes(error.status)) throw error;
      state = seen = null;
      top.show(null);
      fill(body, h("p.callout.bad", explained(error)));
    }
  }

  const element = h("div.stack", top.element, body);
  return { title: name, element, poll, model, close: () => closing.abort() };
}
