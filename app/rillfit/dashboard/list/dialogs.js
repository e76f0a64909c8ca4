// Making a model without a CSV: an empty one, or one from an export.

import { call, modelLink, modelPath, putSettings, requireVacant, TOP } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { learningChoices } from "../kit/learning.js";
import { chooseFile, field, formDialog, submitButton } from "../kit/widgets.js";

export function openCreate() {
  const name = h("input", { required: true });
  const target = h("input", { required: true, value: "y" });
  const learning = learningChoices();
  const content = [
    h("div.pair", field("Model name", name), field("Column to predict", target)),
    learning.element,
  ];
  formDialog("New model", content, submitButton("Create"), async () => {
    await requireVacant(name.value);
    await putSettings(name.value, { target: target.value, ...learning.settings() });
    location.hash = modelLink(name.value);
  });
}

export function openImport() {
  chooseFile(".rillfit", (file) => {
    const name = h("input", { required: true, value: file.name.replace(/\.rillfit$/, "") });
    formDialog(
      `Import ${file.name}`,
      field("Model name", name),
      submitButton("Import"),
      async () => {
        await call(modelPath(name.value, "/import"), {
          method: "POST",
          query: { top: TOP },
          body: file,
        });
        location.hash = modelLink(name.value);
      },
    );
  });
}
