// The curl commands that get a model going.

import { hasKey, modelPath } from "./api.js";
import { h } from "./dom.js";
import { button, notify } from "./widgets.js";

const EXAMPLE = "houses"; // as in the API reference

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(name, route, body) {
  const address = new URL(modelPath(name, route), location).href;
  const key = hasKey() && '-H "Authorization: Bearer $KEY"';
  return ["curl", key, shellWord(address), body && `-d '${body}'`].filter(Boolean).join(" ");
}

function commands(...lines) {
  const text = lines.join("\n");
  const copy = () => navigator.clipboard.writeText(text).then(() => notify("Copied."));
  // Browsers offer the clipboard only on localhost and over HTTPS.
  return h(
    "div.commands",
    h("pre", { tabIndex: 0 }, text),
    navigator.clipboard && button("Copy", copy),
  );
}

export const exampleCommands = () =>
  commands(
    curl(EXAMPLE, "/observe", '{"x": {"sqft": 70}, "y": 410}'),
    curl(EXAMPLE, "/observe", '{"x": {"sqft": 90}, "y": 520}'),
    curl(EXAMPLE, "/predict?sqft=80"),
  );

// Pasted as it stands it is refused, so no made-up sample reaches a real model.
export const commandToFillIn = (name) =>
  commands(curl(name, "/observe", '{"x": {"FEATURE": VALUE}, "y": TARGET}'));
