// Asking for the API key, which is kept until the tab closes.

import { hasKey, useKey } from "./api.js";
import { h } from "./dom.js";
import { field, formDialog, submitButton } from "./widgets.js";

// Resolves when the dialog closes.
export function askForKey(refused = hasKey()) {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    pattern: "[ -~]+",
  });
  const content = [
    h(
      "p.hint",
      "Give the API key, or the read-only key to look and predict. It is kept until this tab closes.",
    ),
    field("API key", key),
    refused && h("p.callout.bad", { role: "alert" }, "The service did not accept that key."),
  ];
  const unlock = async () => useKey(key.value.trim());
  const element = formDialog("This service needs a key", content, submitButton("Unlock"), unlock);
  return new Promise((resolve) => element.addEventListener("close", resolve));
}
