// The two ends of an upload: its rows are kept, or the model is put back as it was.

import { call, modelLink, modelPath, putSettings, unlessAbsent } from "../kit/api.js";
import { count } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { rememberUpload } from "../kit/uploads.js";
import { notify } from "../kit/widgets.js";
import * as journal from "./journal.js";
import { keyed, retried } from "./repeating.js";
import { learned, stored } from "./sending.js";

const MOST_RETAINED = 10_000_000;
const BORROWED = ["retain", "target", "date_format"]; // a live model's other senders rely on these
const CHANGEABLE = [...BORROWED, "ignore", "features", "units"];

// Only retained samples can be forgotten, so a live model keeps all it can until the upload ends.
export const roomToUndo = (model) =>
  model?.n && model.settings.retain ? { retain: MOST_RETAINED } : {};

export const summary = (upload) =>
  `Learned ${count(learned(upload), "row")}` +
  `${upload.skipped ? `, and skipped ${count(upload.skipped)} with no target` : ""}.`;

function restore({ name, before }, keys) {
  const settings = { units: {}, ...before.settings };
  return retried(() => putSettings(name, Object.fromEntries(keys.map((k) => [k, settings[k]]))));
}

export async function keep(upload) {
  const { name, before } = upload;
  if (before?.n && learned(upload)) await restore(upload, BORROWED);
  journal.drop(upload);
  notify(summary(upload));
  if (!learned(upload)) return;
  rememberUpload(name, stored(upload).at(-1).n, Object.values(upload.notices));
  location.hash = modelLink(name);
  refresh();
}

export async function undo(upload) {
  if (learned(upload)) await removeRows(upload);
  journal.drop(upload);
  notify(`The upload of ${upload.fileName} is undone.`);
  refresh();
}

async function removeRows(upload) {
  const { name, before } = upload;
  const write = (method, route, json) => {
    const headers = keyed(`${upload.id}:undo`);
    return retried(() => call(modelPath(name, route), { method, json, headers }));
  };
  const model = await call(modelPath(name), { query: { top: 1 } }).catch(unlessAbsent);
  if (!before?.n && model?.n === learned(upload)) {
    await write("DELETE", "");
    if (before) await retried(() => putSettings(name, before.settings));
    else if (location.hash === modelLink(name)) location.hash = "/";
    return;
  }
  const ranges = stored(upload).map(({ n, samples }) => ({ from: n - samples + 1, to: n }));
  await write("POST", "/forget", { n: ranges });
  if (before?.n) await restore(upload, CHANGEABLE);
}
