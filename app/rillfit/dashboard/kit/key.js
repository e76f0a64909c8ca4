// Asking for the API key, which is kept until the tab closes.

import { hasKey, useKey } from "./api.js";
import { h } from "./dom.js";
import { button, dialog, field, form, submitButton } from "./widgets.js";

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
  const submit = () => {
    useKey(key.value.trim());
    element.close();
  };
  const buttons = [button("Cancel", () => element.close()), submitButton("Unlock")];
  const element = dialog("This service needs a key", form(submit, content, buttons));
  return new Promise((resolve) => element.addEventListener("close", resolve));
}
