// Correcting or removing one sample, as if it had been sent that way.

import { call, modelPath } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { field, formDialog, notify, option, submitButton } from "../kit/widgets.js";

// `actual` maps the numbers of the plotted samples to their targets.
export function openSample({ name, settings }, actual, n) {
  const sample = h("input", { type: "number", required: true, min: 1, value: n });
  const action = h("select", option("correct", "Correct it"), option("forget", "Remove it"));
  const value = h("input", { type: "number", step: "any", required: true });
  const valueField = field(settings.target, value);
  sample.oninput = () => (value.value = actual.get(sample.valueAsNumber) ?? "");
  action.onchange = () => (valueField.hidden = value.disabled = action.value === "forget");
  sample.oninput();
  const content = [
    h("p.hint", "The model becomes what it would have been. This cannot be rolled back."),
    h("div.fields", field("Sample", sample), field("Action", action), valueField),
  ];
  formDialog("Change a sample", content, submitButton("Save"), async () => {
    const [chosen, removing] = [sample.valueAsNumber, action.value === "forget"];
    const json = removing ? { n: [chosen] } : { n: chosen, y: value.valueAsNumber };
    await call(modelPath(name, `/${action.value}`), { method: "POST", json });
    notify(`${removing ? "Removed" : "Corrected"} sample ${count(chosen)}.`);
    refresh();
  });
}
