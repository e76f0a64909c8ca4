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

// Around the ticks of the columns.
export const learnFrom = (list) =>
  h(
    "fieldset",
    h("legend", "Learn from"),
    h("p.hint", "Untick ids, and anything that you will not know when you predict."),
    list,
  );
