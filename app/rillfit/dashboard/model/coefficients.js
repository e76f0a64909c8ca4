// What a model has learned: its coefficients now, and their paths.

import { chart, line } from "../kit/chart.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count, number, range } from "../kit/format.js";
import { rowHeading, table } from "../kit/tables.js";
import { card, option } from "../kit/widgets.js";

const SCALES = { log: ", for the target’s logarithm", sqrt: ", for the target’s square root" };

// Effects are in standard deviations where the learner knows them, so that columns compare.
function weighed({ coefficients, confidence_intervals, importances }) {
  const columns = Object.entries(coefficients).map(([name, value]) => {
    const [lower, upper] = confidence_intervals[name];
    const effect = importances[name] ?? value;
    const reach = lower === null || !value ? 0 : Math.abs(((upper - value) * effect) / value);
    return { name, value, lower, upper, effect, reach };
  });
  return columns.sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
}

// A bar from the middle, on which `widest` fills one side.
export function effectBar(effect, widest, reach = 0) {
  const place = (value) => 50 + 50 * Math.max(-1, Math.min(1, value / (widest || 1)));
  const stretch = (selector, from, to) =>
    h(selector, { style: `left: ${place(from)}%; right: ${100 - place(to)}%` });
  return h(
    "div.effect",
    stretch(effect < 0 ? "i.down" : "i.up", Math.min(effect, 0), Math.max(effect, 0)),
    reach > 0 && stretch("i.whisker", effect - reach, effect + reach),
  );
}

function row({ value, lower, upper }, name, bar) {
  const unclear = lower !== null && lower < 0 && upper > 0;
  const figures = [number(value, upper - lower), range(lower, upper)];
  const cells = [h("td.roomy", bar), figures.map((figure) => h("td", figure))];
  return h(unclear ? "tr.unclear" : "tr", rowHeading(name), cells);
}

export function coefficientsPanel() {
  const [hint, body] = [h("p.hint"), h("tbody")];
  const content = table(["Column", "Effect", "Per unit", "95% interval"], body, ["Effect"]);
  function show({ model }) {
    const columns = weighed(model);
    const widest = Math.max(...columns.map(({ effect, reach }) => Math.abs(effect) + reach));
    const [lower, upper] = model.intercept_confidence_interval;
    fill(
      body,
      columns.map((column) =>
        row(column, column.name, effectBar(column.effect, widest, column.reach)),
      ),
      model.settings.intercept &&
        row({ value: model.intercept, lower, upper }, h("em", "Intercept")),
    );
    const comparable = Object.values(model.importances).some((value) => value !== null);
    const which =
      columns.length < model.columns
        ? `The ${columns.length} strongest of ${count(model.columns)}`
        : `${comparable ? "Strongest" : "Largest"} first`;
    const lines = model.terms ? " These are straight lines; its curves are below." : "";
    const certain = columns.some((column) => column.lower !== null);
    content.classList.toggle("no-intervals", !certain);
    const doubt = certain
      ? "Grey rows may have no effect at all."
      : "This fit gives no confidence intervals.";
    fill(hint, `${which}${SCALES[model.scale] ?? ""}. ${doubt}${lines}`);
  }
  return {
    element: card("Coefficients", hint, h("div.scroller.coefficients", { tabIndex: 0 }, content)),
    show,
  };
}

export function pathsPanel(closed) {
  const canvas = chart("Coefficient over time", closed);
  const picker = h("select", { "aria-label": "Coefficient to follow", onchange: canvas.redraw });
  const offer = keyedChildren(picker, option);

  function figure(paths) {
    if (paths.n.length < 2 || !picker.length) return null;
    return {
      traces: [line("Coefficient", paths.n, paths.coefficients[picker.value], "accent")],
      x: { title: "Sample" },
      y: { title: picker.value },
      uirevision: picker.value,
    };
  }

  function show({ metrics: { paths } }) {
    offer(Object.keys(paths.coefficients));
    picker.hidden = picker.length < 2;
    canvas.show(() => figure(paths));
  }

  const hint = "A path that has gone flat has settled.";
  return { element: card("Coefficient over time", hint, canvas.element, picker), show };
}
