// Making a model without a table: an empty one, or one from an export.

import { modelLink, putSettings, requireVacant } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { learningChoices } from "../kit/learning.js";
import { chooseFile, field, formDialog, submitButton } from "../kit/widgets.js";
import { openImportOf } from "../upload/importing.js";
import { wasRefused } from "../upload/repeating.js";

export function openCreate() {
  const name = h("input", { required: true });
  const target = h("input", { required: true, value: "y" });
  const learning = learningChoices();
  const content = [
    h("div.pair", field("Model name", name), field("Column to predict", target)),
    learning.element,
  ];
  let unconfirmed = null; // a name that is ours if it is taken, since the reply was lost
  formDialog("New model", content, submitButton("Create"), async () => {
    const chosen = name.value;
    if (chosen !== unconfirmed) await requireVacant(chosen);
    await putSettings(chosen, { target: target.value, ...learning.settings() }).catch((error) => {
      if (!wasRefused(error)) unconfirmed = chosen;
      throw error;
    });
    location.hash = modelLink(chosen);
  });
}

export const openImport = () => chooseFile(".rillfit", openImportOf);
