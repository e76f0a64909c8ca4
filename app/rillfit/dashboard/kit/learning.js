// The choices about how a model learns, which creating, uploading and rebuilding share.

import { h } from "./dom.js";
import { checkbox, tick } from "./widgets.js";

export function learningChoices({ shape = "linear", half_life = null, robust = false } = {}) {
  const curves = tick(shape === "auto");
  const drift = tick(half_life !== null);
  const outliers = tick(robust);
  return {
    element: h(
      "div.pair",
      checkbox(curves, "Find curves", "And calendar effects and interactions. It learns slower."),
      checkbox(drift, "Follow drift", "For rows in time order, when the pattern may change."),
      checkbox(outliers, "Resist outliers", "Give less weight to rows that look wrong."),
    ),
    settings: () => ({
      shape: curves.checked ? "auto" : "linear",
      half_life: drift.checked ? (half_life ?? "auto") : null,
      robust: outliers.checked,
    }),
  };
}

export function columnChoices(names, ignored = []) {
  const ticks = new Map(names.map((name) => [name, tick(!ignored.includes(name))]));
  const labels = names.map((name) => checkbox(ticks.get(name), name));
  return {
    element: h(
      "fieldset",
      h("legend", "Learn from"),
      h("p.hint", "Untick ids, and anything that you will not know when you predict."),
      h("div.columns", labels),
    ),
    leaveOut: (target) =>
      labels.forEach((label, index) => (label.hidden = names[index] === target)),
    unticked: () => names.filter((name) => !ticks.get(name).checked),
  };
}
