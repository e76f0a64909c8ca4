// Making a model from an export.

import { call, modelLink, modelPath, requireVacant, TOP } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { refresh } from "../kit/polling.js";
import { field, formDialog, notify, submitButton } from "../kit/widgets.js";
import { bytesOf, modelNameFor } from "./files.js";
import { isTemporary, keyed, randomId, retried, wasRefused } from "./repeating.js";

export function openImportOf(file) {
  const name = h("input", { required: true, value: modelNameFor(file) });
  const [key, closed] = [randomId(), new AbortController()];
  const unconfirmed = new Set(); // names that the file was sent to, with no reply yet

  async function submit() {
    const [chosen, { signal }] = [name.value, closed];
    if (!unconfirmed.has(chosen)) await requireVacant(chosen);
    await bytesOf(file, 0, 1);
    const request = { method: "POST", query: { top: TOP }, body: file, headers: keyed(key), signal };
    if (signal.aborted) return;
    unconfirmed.add(chosen);
    try {
      await retried(() => call(modelPath(chosen, "/import"), request), signal);
    } catch (error) {
      if (wasRefused(error)) unconfirmed.delete(chosen);
      throw error;
    }
    unconfirmed.delete(chosen);
    location.hash = modelLink(chosen);
  }

  const content = field("Model name", name);
  const element = formDialog(`Import ${file.name}`, content, submitButton("Import"), submit);
  element.addEventListener("close", () => {
    closed.abort();
    for (const chosen of unconfirmed) withdraw(chosen, key);
  });
}

// Hanging up does not stop a service that has the whole file, so what it makes of it is deleted.
async function withdraw(name, key) {
  notify("The import is cancelled.");
  const mayYetArrive = (error) => error.status === 404 || isTemporary(error);
  try {
    await retried(() => call(modelPath(name, "/receipt"), { query: { key } }), null, mayYetArrive);
    const headers = keyed(`${key}:undo`);
    await retried(() => call(modelPath(name), { method: "DELETE", headers }));
    refresh();
  } catch (error) {
    if (error.status !== 404) notify(`“${name}” may have been imported. ${error.message}`, "bad");
  }
}
