// Other settings, tried on the model's own samples, with the best one ready to apply.

import { call, modelPath } from "../kit/api.js";
import { fill, h } from "../kit/dom.js";
import { count, number, percent } from "../kit/format.js";
import { rowHeading, table } from "../kit/tables.js";
import { button } from "../kit/widgets.js";
import { rebuild, rebuildDialog, whatRebuildUndoes } from "./rebuild.js";
import { inWords } from "./settings.js";

export const CLEAR_GAIN = 0.02; // of the error; less may be chance

const label = ({ settings }) => inWords(settings).join(" + ") || "As it is now";

function ranking(results, present) {
  const widest = Math.max(...results.map(({ mae }) => mae));
  const row = (result) =>
    h(
      result === present ? "tr.present" : "tr",
      rowHeading(label(result)),
      h("td.roomy", h("div.bar", { style: `width: ${(100 * result.mae) / widest}%` })),
      h("td", number(result.mae)),
      h("td.roomy", number(result.rmse)),
      h("td", percent(result.coverage)),
    );
  const headings = ["Settings", "Error", "Average miss", "RMSE", "In 95% interval"];
  return table(headings, h("tbody", results.map(row)), ["Error", "RMSE"]);
}

export function improvement(name, state) {
  const element = h("div.stack.improve", { "aria-live": "polite" });
  const clear = () => element.replaceChildren();

  async function apply(best) {
    await rebuild(name, best.settings).catch((error) => {
      if (error.code !== "needs_forget_older") throw error;
      rebuildDialog(state(), h("p", label(best)), () => best.settings);
    });
    clear();
  }

  function outcome({ n, results, skipped }) {
    const present = results.find(({ settings }) => !Object.keys(settings).length);
    const [best] = results;
    const gain = present?.mae ? 1 - best.mae / present.mae : 0;
    const helps = gain >= CLEAR_GAIN;
    const finding = helps
      ? [h("b", label(best)), ` has ${percent(gain)} less error`]
      : "Nothing tried is clearly better than the present settings";
    const late = skipped.filter(({ code }) => code === "too_slow").map(label);
    return [
      h("p", finding, `, in a replay of the newest ${count(n, "sample")}.`),
      ranking(results, present),
      late.length > 0 && h("p.hint", `There was no time for: ${late.join("; ")}.`),
      helps && h("p.hint", whatRebuildUndoes(state())),
      h(
        "div.buttons",
        helps && button("Apply the best", () => apply(best), "primary"),
        button("Close", clear),
      ),
    ];
  }

  async function compare() {
    fill(element, h("p.hint", "Replaying the samples under other settings…"), h("progress"));
    const reply = await call(modelPath(name, "/compare"), { method: "POST" }).finally(clear);
    fill(element, outcome(reply));
  }

  return { element, compare, clear };
}
