// Whether a model can be trusted, in plain words.

import { fill, h } from "../kit/dom.js";
import { ABSENT, count, number, percent } from "../kit/format.js";
import { uploadWarnings } from "../kit/uploads.js";

const FEWEST_SCORED = 20;
const CLEAR_GAIN = 0.05;
const LEVEL = 0.95;

const finding = (tone, value, text) => ({ tone, value, text });

// The share of a baseline's error that the model avoids.
const gain = (error, baseline) => (baseline > 0 ? 1 - error / baseline : error > 0 ? -Infinity : 0);

function rivals({ recent, baselines }) {
  const rival = (guess, { recent_mae }) => ({
    guess,
    error: recent_mae,
    gain: gain(recent.mae, recent_mae),
  });
  return [
    rival("guessing the average", baselines.mean),
    rival("repeating the last value", baselines.last_value),
  ];
}

function headline(model, metrics) {
  if (model.warming_up || metrics.scored < FEWEST_SCORED) {
    const text = model.warming_up
      ? "It has too few samples for its columns, so it stays near the average until more arrive."
      : `It already predicts, but ${count(model.n, "sample")} cannot show how well.`;
    return finding("neutral", "Still warming up", text);
  }
  const [mean, last] = rivals(metrics);
  const basis = `Judged on its last ${count(metrics.recent.n, "prediction")}, each made before it saw the answer.`;
  if (metrics.recent.mae === 0 && mean.error === 0)
    return finding("neutral", "The target is not changing", basis);
  if (mean.gain < CLEAR_GAIN) {
    const advice =
      "The columns may say little about the target, or outliers or drift may hide what they say.";
    return finding("bad", "No better than guessing the average", `${basis} ${advice}`);
  }
  if (last.gain < CLEAR_GAIN) {
    const advice = model.settings.half_life
      ? ""
      : "If the rows are in time order, rebuild with “Follow drift”.";
    return finding(
      "warn",
      "Beats the average, but not repeating the last value",
      `${basis} ${advice}`,
    );
  }
  if (model.warnings.length) {
    const advice = "To leave out a column named below, press Rebuild and untick it.";
    return finding("warn", "Beats simple guesses, but check its columns", `${basis} ${advice}`);
  }
  return finding("good", "Predicts better than simple guesses", basis);
}

function typicalError({ recent, mae, r2, scored }) {
  const explained = r2 > 0 ? `, and R² is ${r2.toFixed(2)}` : "";
  const overall = scored > recent.n ? ` Over all samples it is ${number(mae)}${explained}.` : "";
  return finding("plain", number(recent.mae), `The average miss.${overall}`);
}

function againstBaseline(metrics) {
  if (metrics.scored < FEWEST_SCORED) return finding("plain", ABSENT, "Too early to compare.");
  const [best] = rivals(metrics).sort((a, b) => a.error - b.error);
  const text = `than ${best.guess}, which misses by ${number(best.error)}.`;
  if (best.gain < 0)
    return finding(
      "warn",
      best.gain < -9 ? "Far more error" : `${percent(-best.gain)} more error`,
      text,
    );
  return finding(
    best.gain < CLEAR_GAIN ? "warn" : "good",
    `${percent(best.gain)} less error`,
    text,
  );
}

function intervals({ recent: { coverage, n } }) {
  if (coverage === null || n < FEWEST_SCORED)
    return finding("plain", ABSENT, "Too early to check.");
  const chance = 3 * Math.sqrt((LEVEL * (1 - LEVEL)) / n);
  const text = `${percent(coverage)} of recent values fell inside the 95% interval.`;
  if (coverage < LEVEL - chance) return finding("warn", "Too narrow", text);
  return finding("good", coverage > LEVEL + chance ? "Cautious" : "Holding", text);
}

function drift({ settings }, { events, latest, scored }) {
  const last = events.findLast((event) => event.kind === "drift");
  if (scored < FEWEST_SCORED) return finding("plain", ABSENT, "Too early to tell.");
  if (!last) return finding("good", "None seen", "No change in the pattern has been found.");
  const text = `The pattern last changed near sample ${count(last.n)}.`;
  if (settings.half_life) return finding("good", "Followed", text);
  return finding(
    "warn",
    last.n < latest.n[0] ? "Seen earlier" : "Seen recently",
    `${text} Rebuild to follow drift.`,
  );
}

function tile(label, { tone, value, text }) {
  return h(`div.tile.${tone}`, h("dt", label), h("dd", h("strong", value), h("span.hint", text)));
}

export function verdictPanel() {
  const element = h("section.card.verdict", { "aria-label": "Verdict" });
  function show({ model, metrics }) {
    const { tone, value, text } = headline(model, metrics);
    const tiles = [
      tile("Typical error", typicalError(metrics)),
      tile("Against guessing", againstBaseline(metrics)),
      tile("Intervals", intervals(metrics)),
      tile("Drift", drift(model, metrics)),
    ];
    const texts = new Set([...model.warnings, ...uploadWarnings(model)]);
    const warnings = [...texts].map((warning) => h("p.callout.warn", warning));
    fill(
      element,
      h(`div.headline.${tone}`, h("h2", value), h("p.hint", text)),
      warnings,
      h("dl", tiles),
    );
  }
  return { element, show };
}
