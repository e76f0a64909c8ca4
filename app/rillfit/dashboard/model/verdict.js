// The service's verdict on a model, the figures behind it, and the ways to mend it.

import { fill, h, keyedChildren } from "../kit/dom.js";
import { ABSENT, count, number, percent } from "../kit/format.js";
import { uploadWarnings } from "../kit/uploads.js";
import { button, forWriters } from "../kit/widgets.js";
import { improvement } from "./improve.js";
import { changeInForce, lastChange, openRebuild, openRollBack } from "./rebuild.js";

const FEWEST_SCORED = 20;
const LEVEL = 0.95;
const CURES = {
  robust: "Resist outliers",
  half_life: "Follow drift",
  shape: "Find curves",
  ignore: "Leave it out",
  missing_values: "Treat it as missing",
};

const finding = (tone, value, text) => ({ tone, value, text });

function typicalError({ recent, mae, r2, scored }) {
  const explained = r2 > 0 ? `, and R² is ${r2.toFixed(2)}` : "";
  const overall = scored > recent.n ? ` Over all samples it is ${number(mae)}${explained}.` : "";
  const text = `The average miss of the last ${count(recent.n, "prediction")} served.${overall}`;
  return finding("plain", number(recent.mae), text);
}

function againstBaseline({ skill, verdict, baselines: { mean, last_value } }) {
  if (skill === null || verdict.status === "unknown")
    return finding("plain", ABSENT, "Nothing to compare yet.");
  const guess =
    mean.recent_mae <= last_value.recent_mae ? "guessing the average" : "repeating the last value";
  const value =
    skill < -9 ? "Far more" : `${percent(Math.abs(skill))} ${skill < 0 ? "more" : "less"}`;
  const error = number(Math.min(mean.recent_mae, last_value.recent_mae));
  const tone = verdict.status === "good" && skill > 0 ? "good" : "plain";
  return finding(tone, `${value} error`, `than ${guess}, which misses by ${error}.`);
}

function intervals({ recent: { coverage, n }, rejected, scored, accepted_coverage }) {
  if (coverage === null || n < FEWEST_SCORED)
    return finding("plain", ABSENT, "Too early to check.");
  const chance = 3 * Math.sqrt((LEVEL * (1 - LEVEL)) / n);
  const text = `${percent(coverage)} of recent values fell inside the 95% interval.`;
  const outlying = coverage + rejected / scored >= LEVEL - chance;
  if (coverage < LEVEL - chance && outlying && accepted_coverage >= LEVEL - chance)
    return finding("good", "Holding", `${text} Most of the rest were set aside as outliers.`);
  if (coverage < LEVEL - chance) return finding("warn", "Too narrow", text);
  return finding("good", coverage > LEVEL + chance ? "Cautious" : "Holding", text);
}

function drift({ settings }, { events, latest, scored }) {
  const last = events.findLast((event) => event.kind === "drift");
  if (scored < FEWEST_SCORED) return finding("plain", ABSENT, "Too early to tell.");
  if (!last) return finding("good", "None seen", "No change in the pattern has been found.");
  const text = `The pattern last changed near sample ${count(last.n)}.`;
  if (settings.half_life || settings.window) return finding("good", "Followed", text);
  return finding("plain", last.n < latest.n[0] ? "Seen earlier" : "Seen recently", text);
}

function tile(label, { tone, value, text }) {
  return h(`div.tile.${tone}`, h("dt", label), h("dd", h("strong", value), h("span.hint", text)));
}

// Several columns with one sentinel have one cure, so they share a box.
function byCure(notices) {
  const cures = new Map(notices.map((notice) => [notice.cause, notice.cure ?? null]));
  return Map.groupBy(cures.keys(), (cause) => JSON.stringify(cures.get(cause)));
}

export function verdictPanel(name) {
  let state, basis;
  const [words, actions, notices, tiles] = [h("div"), h("div.buttons"), h("div.notices"), h("dl")];
  const improve = improvement(name, () => state);

  function cureButton(key, style) {
    const cure = JSON.parse(key);
    const mend = () => openRebuild(state, cure);
    return cure && forWriters(button(CURES[Object.keys(cure)[0]] ?? "Rebuild", mend, style));
  }

  const offer = keyedChildren(actions, (key) => {
    if (key === "improve") return forWriters(button("Improve", improve.compare));
    if (key === "undo") return forWriters(button("Undo the refit", () => openRollBack(state)));
    return cureButton(key, "primary");
  });
  const boxesFor = keyedChildren(notices, (key) =>
    h("div.callout.warn", h("div"), cureButton(key)),
  );

  function show(next) {
    const { model, metrics } = (state = next);
    const { status, title, detail, cure } = metrics.verdict;
    if (lastChange(metrics) !== basis) improve.clear();
    basis = lastChange(metrics);
    fill(words, h(`div.headline.${status}`, h("h2", title), h("p.hint", detail)));
    const undo =
      status === "bad" && changeInForce(metrics)?.kind === "refit" && model.can_roll_back;
    offer([cure && JSON.stringify(cure), undo && "undo", "improve"].filter(Boolean));
    const all = [...model.notices, ...uploadWarnings(model)];
    const groups = byCure(all.filter(({ cause }) => cause !== detail));
    for (const [key, box] of boxesFor([...groups.keys()]))
      fill(
        box.firstChild,
        groups.get(key).map((cause) => h("p", cause)),
      );
    fill(
      tiles,
      tile("Typical error", typicalError(metrics)),
      tile("Against guessing", againstBaseline(metrics)),
      tile("Intervals", intervals(metrics)),
      tile("Drift", drift(model, metrics)),
    );
  }

  const parts = [h("header", words, actions), notices, improve.element, tiles];
  return { element: h("section.card.verdict", { "aria-label": "Verdict" }, parts), show };
}
