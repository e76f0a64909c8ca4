// Charts of predictions that were made before learning.

import { chart, colour, dots, level, line, plain } from "../kit/chart.js";
import { percent } from "../kit/format.js";
import { card } from "../kit/widgets.js";

const SHOWN_PREDICTIONS = 100;
const SAMPLE_AXIS = { title: "Sample", hoverformat: ",d" };

// Each kind of event is one trace of upright lines, on an axis of its own that spans the chart.
function eventMarks(events) {
  const marks = (name, tone, chosen) => ({
    ...line(name, chosen.flatMap(({ n }) => [n, n, null]), chosen.flatMap(() => [0, 1, null]), tone, { width: 1.5, dash: "dot" }),
    yaxis: "y2",
    text: chosen.flatMap(({ kind, method }) => Array(3).fill(plain(method ? `${kind} (${method})` : kind))),
    hovertemplate: "%{text}<extra></extra>",
  });
  const isDrift = (event) => event.kind === "drift";
  return [marks("Drift", "orange", events.filter(isDrift)), marks("Refit", "violet", events.filter((event) => !isDrift(event)))];
}

// A young model's first misses can dwarf all later ones, so the axis ends above most values.
function usualRange(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const ceiling = Math.min(sorted.at(-1), 2 * sorted[Math.floor(0.95 * sorted.length)]);
  return { range: [0, 1.05 * ceiling || 1] };
}

function errorsFigure({ history, events }) {
  if (history.n.length < 2) return null;
  return {
    traces: [
      line("Guessing the average", history.n, history.mean_mae, "grey", { width: 1.25 }),
      line("Repeating the last value", history.n, history.last_value_mae, "teal", { width: 1.25 }),
      { ...line("Model", history.n, history.mae, "accent"), legendrank: 1 },
      ...eventMarks(events),
    ],
    hovermode: "x unified",
    x: SAMPLE_AXIS,
    y: { title: "Mean absolute error", hoverformat: ",.4~r", ...usualRange([history.mae, history.mean_mae, history.last_value_mae].flat()) },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
}

function predictionsFigure({ latest }, target) {
  if (latest.prediction.every((value) => value === null)) return null;
  const newest = (key) => latest[key].slice(-SHOWN_PREDICTIONS);
  const edge = (name, key) => line(name, newest("n"), newest(key), "band", { width: 0 });
  return {
    traces: [
      { ...edge("Lower end", "lower"), showlegend: false },
      { ...edge("95% interval", "upper"), fill: "tonexty", fillcolor: colour("band") },
      line("Predicted", newest("n"), newest("prediction"), "accent", { width: 1.5 }),
      dots("Actual", newest("n"), newest("actual"), "ink", { opacity: 0.8 }),
    ],
    hovermode: "x unified",
    x: SAMPLE_AXIS,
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
  const [levels, shares] = [Object.keys(coverage_by_level).map(Number), Object.values(coverage_by_level)];
  const bars = (name, y, tone) => ({ type: "bar", name, x: levels.map(percent), y, marker: { color: colour(tone) } });
  return {
    traces: [
      bars("Promised", levels, "line"),
      { ...bars("Observed", shares, "accent"), text: shares.map(percent), textposition: "outside", cliponaxis: false },
    ],
    barcornerradius: 3,
    bargap: 0.3,
    x: { title: "Interval", type: "category" },
    y: { tickformat: ".0%", hoverformat: ".1%", range: [0, 1.1] },
  };
}

export function accuracyPanels(closed) {
  function panel(title, hint, figure) {
    const { element, show } = chart(title, closed);
    return {
      element: card(title, hint, element),
      show: ({ model, metrics }) => show(() => figure(metrics, model.settings.target)),
    };
  }
  return {
    errors: panel("Error over time", "Lower is better. The model should stay under both simple guesses.", errorsFigure),
    predictions: panel("Predicted against actual", "The newest samples. About 19 in 20 should lie in the band.", predictionsFigure),
    residuals: panel("Residuals", "An even cloud is healthy. A bend or a funnel is a pattern left unlearned.", residualsFigure),
    coverage: panel("Interval coverage", "How often each interval held the actual value, over all samples.", coverageFigure),
  };
}
