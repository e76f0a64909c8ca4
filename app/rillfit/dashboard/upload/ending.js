// The two ends of an upload: its rows are kept, or the model is put back as it was.

import {
  call,
  modelLink,
  modelNamed,
  modelPath,
  putSettings,
  Refusal,
  unlessAbsent,
} from "../kit/api.js";
import { count } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { rememberUpload } from "../kit/uploads.js";
import { notify } from "../kit/widgets.js";
import * as journal from "./journal.js";
import { keyed, retried } from "./repeating.js";
import { keyOf, learned, stored } from "./sending.js";

const MOST_RETAINED = 10_000_000;

// Only retained samples can be forgotten, so a live model keeps all it can until the upload ends.
export const roomToUndo = (model) =>
  model?.n && model.settings.retain ? { retain: MOST_RETAINED } : {};

export const summary = (upload) =>
  `Learned ${count(learned(upload), "row")}` +
  `${upload.skipped ? `, and skipped ${count(upload.skipped)} with no target` : ""}.`;

async function giveBackRoom({ name, before }) {
  const model = before?.n && (await retried(() => modelNamed(name)).catch(unlessAbsent));
  if (model?.settings?.retain === MOST_RETAINED)
    await retried(() => putSettings(name, { retain: before.settings.retain }));
}

// Asks the service whether the pending piece arrived, and whether the model is still the same one.
export async function settle(upload) {
  const receipt = (piece) => {
    const query = { key: keyOf(upload, piece) };
    return call(modelPath(upload.name, "/receipt"), { query }).catch(unlessAbsent);
  };
  const last = stored(upload).at(-1);
  if (last && !(await receipt(last))) {
    await giveBackRoom(upload);
    journal.drop(upload);
    const words = "It is too late for that: the model was replaced, or a day has passed.";
    throw new Refusal(409, words, { code: "too_late" });
  }
  if (upload.pending) Object.assign(upload.pending, await receipt(upload.pending));
  journal.save(upload);
}

export async function keep(upload) {
  const { name } = upload;
  await giveBackRoom(upload);
  journal.drop(upload);
  notify(summary(upload));
  if (!learned(upload)) return;
  rememberUpload(name, stored(upload).at(-1).n, Object.values(upload.notices));
  location.hash = modelLink(name);
  refresh();
}

export async function undo(upload) {
  if (learned(upload)) await removeRows(upload);
  await giveBackRoom(upload);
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
  const model = await modelNamed(name).catch(unlessAbsent);
  if (!before?.n && model?.n === learned(upload)) {
    await write("DELETE", "");
    if (before) await retried(() => putSettings(name, before.settings));
    else if (location.hash === modelLink(name)) location.hash = "/";
    return;
  }
  const ranges = stored(upload).map(({ n, samples }) => ({ from: n - samples + 1, to: n }));
  await write("POST", "/forget", { n: ranges });
  if (!before?.n) return;
  const { ignore, features, units = {} } = before.settings;
  await retried(() => putSettings(name, { ignore, features, units }));
}
