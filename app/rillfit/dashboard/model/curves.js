// How the prediction moves with one feature, or with a pair, while the rest stay average.

import { call, modelPath } from "../kit/api.js";
import { band, chart, colour, dots, level, line, plain } from "../kit/chart.js";
import { fill, h, keyedChildren } from "../kit/dom.js";
import { percent } from "../kit/format.js";
import { card, complain, option } from "../kit/widgets.js";
import { axisOf } from "./fit.js";

const HINT = "The prediction, with the other features at their average.";

function curveFigure({ feature, type, average, x, y, lower, upper }, target) {
  const { place, axis } = axisOf(feature, type, x);
  const at = x.map(place);
  const whiskers = {
    array: upper.map((end, index) => end - y[index]),
    arrayminus: lower.map((end, index) => y[index] - end),
    visible: upper[0] !== null,
    color: colour("grey"),
  };
  const traces =
    type === "category"
      ? [
          {
            ...dots("Prediction", at, y, "accent", { opacity: 1 }),
            text: x.map(plain),
            error_y: whiskers,
          },
        ]
      : [...band("95% band", at, lower, upper), line("Prediction", at, y, "accent")];
  return { traces, shapes: [level(average)], x: axis, y: { title: target } };
}

function surfaceFigure({ features, types, x, y, z }, target) {
  const [across, up] = [x, y].map((values, side) => axisOf(features[side], types[side], values));
  const trace = {
    type: "heatmap",
    name: "Prediction",
    x: x.map(across.place),
    y: y.map(up.place),
    z,
    transpose: true,
    colorscale: "Viridis",
    colorbar: { title: { text: plain(target), side: "right" }, thickness: 10, outlinewidth: 0 },
  };
  return { traces: [trace], x: across.axis, y: { ...up.axis, showgrid: false } };
}

export function curvesPanel(name, closed) {
  const [canvas, hint] = [chart("Effect of a feature", closed), h("p.hint")];
  const picker = h("select", { "aria-label": "Effect to show" });
  const offer = keyedChildren(picker, (key) => option(key, JSON.parse(key).join(" × ")));
  let model, terms;

  async function draw() {
    const key = picker.value;
    const feature = JSON.parse(key);
    const [route, figure] = feature[1] ? ["/surface", surfaceFigure] : ["/curve", curveFigure];
    const reply = await call(modelPath(name, route), { query: { feature } });
    if (key !== picker.value) return;
    const { description, importance } = terms.get(key);
    const share = description && `${description} That is ${percent(importance)} of all effects. `;
    fill(hint, share, HINT);
    canvas.show(() => figure(reply, model.settings.target));
  }

  picker.onchange = () => draw().catch(complain);
  const element = card("Effect of a feature", hint, canvas.element, picker);

  async function show(state) {
    ({ model } = state);
    const all = model.terms ?? [...state.features.keys()].map((one) => ({ features: [one] }));
    terms = new Map(all.map((term) => [JSON.stringify(term.features), term]));
    offer([...terms.keys()]);
    try {
      if (terms.size) await draw();
      element.hidden = !terms.size;
    } catch (error) {
      if (error.code !== "no_curves") throw error;
      element.hidden = true;
    }
  }
  return { element, show };
}
