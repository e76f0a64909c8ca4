// Settings in a user's words.

import { count, number } from "../kit/format.js";

const span = (value) => (typeof value === "number" ? number(value) : value);
const SCALES = { log: "Log scale", sqrt: "Root scale", auto: "Picks its scale" };

export function inWords({ learner, half_life, window, robust, shape, transform, by, horizon }) {
  return [
    learner === "sgd" && "SGD",
    half_life === "auto" ? "Follows drift" : half_life && `Half-life ${span(half_life)}`,
    window && `Window ${span(window)}`,
    robust && "Resists outliers",
    shape === "auto" && "Finds curves",
    SCALES[transform],
    by && `A fit for each ${[by].flat().join(" and ")}`,
    horizon > 1 && `${count(horizon)} ahead`,
  ].filter(Boolean);
}
