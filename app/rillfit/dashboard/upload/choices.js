// What the user says about a file: which model it teaches, and what to learn from it.

import { fill, h } from "../kit/dom.js";
import { learningChoices } from "../kit/learning.js";
import { button, field, option } from "../kit/widgets.js";
import { columnList, missingChoices } from "./columns.js";
import { modelNameFor } from "./files.js";

const LIKELY_TARGET = /^(y|target|label)$/i;

const spelling = (name, names) =>
  names.find((other) => other === name) ??
  names.find((other) => other.toLowerCase() === name.toLowerCase());

// `model` is the one whose page is open, if any. The rows go to it, or else to a new one.
export function learningForm(file, model) {
  const name = h("input", { required: true, value: modelNameFor(file) });
  const target = h("select", { required: true, onchange: changeTarget });
  const [columns, missing, learning] = [columnList(), missingChoices(), learningChoices()];
  const nameField = field("Model name", name);
  const [note, toggle] = [h("p"), button("", switchModel)];
  const element = h(
    "fieldset.stack",
    { hidden: true, disabled: true },
    model && h("div.destination", note, toggle),
    h("div.pair", field("Column to predict", target), nameField),
    columns.element,
    missing.element,
    learning.element,
  );
  let preview = null;
  let wantsNew = null; // until the user says

  const ownTarget = () => spelling(model.settings.target, preview.columns);

  function whyNotAdded() {
    const features = Object.keys(model.features);
    if (features.length && !features.some((feature) => spelling(feature, preview.columns)))
      return `The file has none of the columns that “${model.name}” learns from`;
    if (model.n && ownTarget() && target.value && target.value !== ownTarget())
      return `“${model.name}” predicts “${model.settings.target}”`;
  }

  const destination = () => (model && !(wantsNew ?? whyNotAdded()) ? model : null);

  function switchModel() {
    wantsNew = Boolean(destination());
    if (!wantsNew && ownTarget()) target.value = ownTarget();
    arrange();
  }

  function explain(into) {
    const { target: predicted } = model.settings;
    const why = whyNotAdded();
    const adding = `The rows are added to “${model.name}”, which predicts “${predicted}”.`;
    const asking = model.n && !ownTarget() ? " Say which column holds that." : "";
    fill(note, into ? adding + asking : `${why ? `${why}, so the` : "The"} rows make a new model.`);
    fill(toggle, into ? "Make a new model" : "Add them anyway");
    toggle.hidden = !into && model.n > 0 && Boolean(ownTarget()) && target.value !== ownTarget();
  }

  function changeTarget() {
    if (wantsNew === false) wantsNew = null; // "Add them anyway" was said of another target
    arrange();
  }

  function arrange() {
    const into = destination();
    columns.show(preview, into);
    columns.leaveOut(target.value);
    missing.show(preview, into);
    name.disabled = nameField.hidden = learning.element.hidden = Boolean(into);
    if (model) explain(into);
  }

  function targetOption(column) {
    const { examples } = preview.details[column];
    return Object.assign(option(column), { title: examples.join(" · ") });
  }

  return {
    element,
    columns,
    missing,
    destination,
    name: () => destination()?.name ?? name.value,
    show(found) {
      const isFirst = !preview;
      const sameWidth = preview?.columns.length === found.columns.length;
      const chosen = sameWidth && found.columns[target.selectedIndex - 1];
      preview = found;
      target.replaceChildren(
        option("", "Choose one with numbers"),
        ...found.columns.map(targetOption),
      );
      const likely = found.columns.find((column) => LIKELY_TARGET.test(column));
      target.value = chosen || (model && ownTarget()) || likely || "";
      arrange();
      element.hidden = element.disabled = false;
      if (isFirst) target.focus();
    },
    settings: () => ({
      target: target.value,
      ...columns.settings(),
      missing_values: missing.values(),
      ...(!destination() && learning.settings()),
    }),
  };
}
