// Charts of predictions that were made before learning.

import { band, chart, colour, dots, level, line, plain } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { percent } from "../kit/format.js";
import { card, option } from "../kit/widgets.js";

const SAMPLE_AXIS = { title: "Sample", hoverformat: ",d" };

// Each kind of event is one trace of upright lines, on an axis of its own that spans the chart.
function eventMarks(events) {
  const marks = (name, tone, chosen) => ({
    ...line(
      name,
      chosen.flatMap(({ n }) => [n, n, null]),
      chosen.flatMap(() => [0, 1, null]),
      tone,
      { width: 1.5, dash: "dot" },
    ),
    yaxis: "y2",
    text: chosen.flatMap(({ kind, method }) =>
      Array(3).fill(plain(method ? `${kind} (${method})` : kind)),
    ),
    hovertemplate: "%{text}<extra></extra>",
  });
  const drifts = events.filter(({ kind }) => kind === "drift");
  const others = events.filter(({ kind }) => kind !== "drift");
  return [marks("Drift", "orange", drifts), marks("Refit", "violet", others)];
}

// A young model's first misses can dwarf all later ones, so the axis ends above most values.
function usualRange(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const ceiling = Math.min(sorted.at(-1), 2 * sorted[Math.floor(0.95 * sorted.length)]);
  return { rangemode: "tozero", autorangeoptions: { clipmax: 1.05 * ceiling || 1 } };
}

function errorsFigure({ history, events }) {
  if (history.n.length < 2) return null;
  return {
    traces: [
      line("Average", history.n, history.mean_mae, "grey", { width: 1.25 }),
      line("Last value", history.n, history.last_value_mae, "teal", { width: 1.25 }),
      { ...line("Model", history.n, history.mae, "accent"), legendrank: 1 },
      ...eventMarks(events),
    ],
    hovermode: "x unified",
    x: SAMPLE_AXIS,
    y: {
      title: "Mean absolute error",
      hoverformat: ",.4~r",
      ...usualRange([history.mae, history.mean_mae, history.last_value_mae].flat()),
    },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
}

function predictionsFigure({ latest }, target, along) {
  if (latest.prediction.every((value) => value === null)) return null;
  const rows = [...latest.n.keys()].sort((a, b) => latest[along][a] - latest[along][b]);
  const column = (key) => rows.map((row) => latest[key][row]);
  const x = column(along);
  return {
    traces: [
      ...band("95% interval", x, column("lower"), column("upper")),
      dots("Actual", x, column("actual"), "ink"),
      line("Predicted", x, column("prediction"), "accent"),
    ],
    hovermode: "x unified",
    x: along === "n" ? SAMPLE_AXIS : { title: "Predicted" },
    y: { title: target, hoverformat: ",.4~r" },
  };
}

function residualsFigure({ latest: { actual, prediction } }) {
  if (prediction.every((value) => value === null)) return null;
  const misses = prediction.map((value, index) => (value === null ? null : actual[index] - value));
  return {
    traces: [dots("Residual", prediction, misses, "accent")],
    shapes: [level(0)],
    x: { title: "Predicted" },
    y: { title: "Actual − predicted" },
  };
}

function coverageFigure({ coverage, coverage_by_level }) {
  if (coverage === null) return null;
  const levels = Object.keys(coverage_by_level).map(Number);
  const shares = Object.values(coverage_by_level);
  const bars = (name, y, tone) => ({
    type: "bar",
    name,
    x: levels.map(percent),
    y,
    marker: { color: colour(tone) },
  });
  return {
    traces: [
      bars("Promised", levels, "line"),
      {
        ...bars("Observed", shares, "accent"),
        text: shares.map(percent),
        textposition: "outside",
        cliponaxis: false,
      },
    ],
    barcornerradius: 3,
    bargap: 0.3,
    x: { title: "Interval", type: "category" },
    y: { tickformat: ".0%", hoverformat: ".1%", range: [0, 1.1] },
  };
}

export function accuracyPanels(closed) {
  function panel(title, hint, figure, picker) {
    const canvas = chart(title, closed);
    picker?.addEventListener("change", canvas.redraw);
    return {
      element: card(title, hint, canvas.element, picker),
      show: ({ model, metrics }) =>
        canvas.show(() => figure(metrics, model.settings.target, picker?.value)),
    };
  }
  const order = h(
    "select",
    { "aria-label": "Order of predictions" },
    option("prediction", "By value"),
    option("n", "Over time"),
  );
  return {
    errors: panel(
      "Error over time",
      "The model should beat guessing the average or the last value.",
      errorsFigure,
    ),
    predictions: panel(
      "Predicted against actual",
      "About 19 in 20 should lie in the band.",
      predictionsFigure,
      order,
    ),
    residuals: panel(
      "Residuals",
      "An even cloud is healthy. A bend or a funnel is a pattern left unlearned.",
      residualsFigure,
    ),
    coverage: panel(
      "Interval coverage",
      "How often each interval held the actual value, over all samples.",
      coverageFigure,
    ),
  };
}
