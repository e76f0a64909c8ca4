// The curl commands that get a model going.

import { hasKey, modelPath } from "./api.js";
import { h } from "./dom.js";
import { button, notify } from "./widgets.js";

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function starterCommands(name) {
  const base = new URL(name ? modelPath(name, "/") : ".", location).href;
  const curl = (route) =>
    `curl ${hasKey() ? '-H "Authorization: Bearer $KEY" ' : ""}${shellWord(base + route)}`;
  const observe = (sqft, y) => `${curl("observe")} -d '{"x": {"sqft": ${sqft}}, "y": ${y}}'`;
  const text = [observe(70, 410), observe(90, 520), curl("predict?sqft=80")].join("\n");
  const copy = () => navigator.clipboard.writeText(text).then(() => notify("Copied."));
  // Browsers offer the clipboard only on localhost and over HTTPS.
  return h(
    "div.commands",
    h("pre", { tabIndex: 0 }, text),
    navigator.clipboard && button("Copy", copy),
  );
}
