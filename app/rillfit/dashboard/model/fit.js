// The data and the fitted curve, along one feature.

import { call, caller, modelPath } from "../kit/api.js";
import { chart, dots, line, plain } from "../kit/chart.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { button, card, complain, forWriters, option } from "../kit/widgets.js";
import { openSample } from "./sample.js";

const MOST_TICKS = 24;
const TICK_LETTERS = 18;
const GOLDEN_RATIO = 0.618034;

const shortened = (text) =>
  text.length > TICK_LETTERS ? `${text.slice(0, TICK_LETTERS - 1)}…` : text;

// Levels are placed by number, so that Plotly never uses one as a key.
export function axisOf(feature, type, values) {
  if (type === "date")
    return {
      place: (x) => (typeof x === "number" ? x * 86_400_000 : Date.parse(x)),
      axis: { title: feature, type },
    };
  if (type !== "category") return { place: (x) => x, axis: { title: feature } };
  const levels = [...new Set(values)].sort(new Intl.Collator("en", { numeric: true }).compare);
  const places = new Map(levels.map((name, index) => [name, index]));
  const named = levels.filter((_, index) => index % Math.ceil(levels.length / MOST_TICKS) === 0);
  const place = (name) => places.get(name);
  return {
    place,
    axis: { title: feature, tickvals: named.map(place), ticktext: named.map(shortened).map(plain) },
  };
}

function points(plot, place, outliers) {
  const rows = [...plot.n.keys()].filter((row) => plot.outlier[row] === outliers);
  const spread = (row) =>
    plot.type === "category" ? 0.5 * (((plot.n[row] * GOLDEN_RATIO) % 1) - 0.5) : 0;
  const x = rows.map((row) => place(plot.x[row]) + spread(row));
  const y = rows.map((row) => plot.y[row]);
  return {
    ...(outliers
      ? dots("Outliers", x, y, "red", { symbol: "x", size: 6 })
      : dots("Samples", x, y, "grey")),
    text: rows.map((row) => plain(plot.x[row])),
    customdata: rows.map((row) => plot.n[row]),
    hovertemplate: "Sample %{customdata:,}<br>%{text}: %{y:,.4~r}<extra></extra>",
  };
}

// With interactions the fit at one value differs from row to row, so no curve joins it up.
function curve(plot, place, tone, settings) {
  const name = "Fit";
  const pairs = plot.x.map((x, row) => [place(x), plot.fitted[row]]).sort(([a], [b]) => a - b);
  const [x, y] = [pairs.map(([at]) => at), pairs.map(([, fitted]) => fitted)];
  if (settings.interactions.length) return dots(name, x, y, tone);
  if (plot.type === "category")
    return dots(name, x, y, tone, { symbol: "diamond", size: 10, opacity: 1 });
  return line(name, x, y, tone, { width: 2.5 });
}

export function fitFigure(plot, settings, tone = "accent") {
  if (!plot.n.length) return null;
  const { place, axis } = axisOf(plot.feature, plot.type, plot.x);
  return {
    traces: [
      points(plot, place, false),
      points(plot, place, true),
      curve(plot, place, tone, settings),
    ],
    x: axis,
    y: { title: plot.adjusted ? `${settings.target}, adjusted` : settings.target },
  };
}

export function fitPanel(name, closed) {
  const change = (n) => caller.mayWrite && openSample(model, actual, n);
  const canvas = chart("Data and fit", closed, change);
  const changeLast = forWriters(
    button("Change a sample", () => change([...actual.keys()].at(-1)), "link"),
  );
  const hint = h("p.hint");
  const picker = h("select", { "aria-label": "Feature to plot" });
  const offer = keyedChildren(picker, option);
  let feature = null;
  let model, actual, features;

  const plotOf = (asked) => call(modelPath(name, "/plot"), { query: { feature: asked } });

  async function draw() {
    const asked = feature;
    // A rebuild may have dropped the feature.
    const plot = await plotOf(asked).catch((error) =>
      error.status === 422 ? plotOf(null) : Promise.reject(error),
    );
    if (asked !== feature) return;
    ({ feature } = plot);
    actual = new Map(plot.n.map((n, row) => [n, plot.actual[row]]));
    offer([...new Set([...features.keys(), feature])].filter((key) => key !== null));
    if (picker.value !== feature) picker.value = feature;
    picker.hidden = picker.length < 2;
    fill(
      hint,
      `The newest ${count(plot.n.length, "sample")}${plot.adjusted ? ", other features held level" : ""}.`,
    );
    canvas.show(() => fitFigure(plot, model.settings));
  }

  picker.onchange = () => {
    feature = picker.value;
    draw().catch(complain);
  };

  return {
    element: card(
      "Data and fit",
      hint,
      [canvas.element, h("p.hint", changeLast, ", or click its point.")],
      picker,
    ),
    feature: () => feature,
    show(state) {
      ({ model, features } = state);
      return draw();
    },
  };
}
