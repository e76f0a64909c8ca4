// An upload that failed, was cancelled or lost its page: it can be finished, undone or kept.

import { modelNamed, requireVacant } from "../kit/api.js";
import { fill, h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { button, chooseFile, dialog } from "../kit/widgets.js";
import { keep, settle, undo } from "./ending.js";
import { EXTENSIONS } from "./files.js";
import * as journal from "./journal.js";
import { isOfFile } from "./refusals.js";
import { learned, newUpload, requireSameStart, send } from "./sending.js";
import { statusPanel } from "./status.js";

export async function offerInterrupted() {
  const upload = journal.records().find(journal.isLeft);
  if (!upload || document.querySelector("dialog")) return;
  const failure = await settle(upload).catch((error) => error);
  if (failure?.code !== "too_late") openUnfinished(upload, null, failure);
}

// Without `file`, it must be chosen again.
export function openUnfinished(upload, file, failure) {
  const status = statusPanel(waysOut);
  const standing = h("p");
  const closed = new AbortController();

  function describe() {
    const rows = learned(upload) ? `the first ${count(learned(upload), "row")}` : "no rows";
    const doubt = upload.pending && !upload.pending.samples ? ", and more may have arrived" : "";
    fill(standing, `“${upload.name}” has learned ${rows} of ${upload.fileName}${doubt}.`);
  }

  const step = (doing, action) => () =>
    status.run(doing, async () => {
      try {
        await settle(upload);
        await action();
        element.close();
      } finally {
        describe();
      }
    });

  async function sendRest() {
    await requireSameStart(upload, file);
    await send(upload, file, closed.signal, () => status.advance(upload, file));
    if (closed.signal.aborted) openUnfinished(upload, file);
    else await keep(upload);
  }

  async function startOver() {
    await undo(upload);
    const { name, format, reading, settings, before } = upload;
    const model = await (before ? modelNamed(name) : requireVacant(name));
    upload = newUpload(name, file, format, reading, settings, model);
    await sendRest();
  }

  const finish = step("Going on…", sendRest);

  function finishWithChosen() {
    chooseFile(EXTENSIONS, (chosen) => {
      file = chosen;
      finish();
    });
  }

  function finishWithMissing(value) {
    upload.settings.missing_values.push(value);
    finish();
  }

  function waysOut(error) {
    const { value } = error.fields ?? {};
    const isOther = error.code === "other_file";
    return [
      error.code === "not_a_number" &&
        button(`Read “${value}” as missing`, () => finishWithMissing(value)),
      isOfFile(error) && button("Choose the mended file", finishWithChosen),
      isOther && button("Undo, and learn this file instead", step("Starting over…", startOver)),
      isOther && button("Choose another file", finishWithChosen),
    ];
  }

  const buttons = h(
    "div.buttons",
    button("Undo", step("Undoing…", () => undo(upload)), "plain.risky"),
    button("Keep these rows", step("Keeping…", () => keep(upload))),
    button("Finish", () => void (file ? finish() : finishWithChosen()), "primary"),
  );
  const hint = !file && h("p.hint", "To finish, choose the file again. No row is learned twice.");
  const element = dialog("Unfinished upload", h("div.stack", standing, hint, status.elements, buttons));
  element.addEventListener("close", () => closed.abort());
  buttons.lastChild.focus();
  describe();
  if (failure) status.complain(failure);
}
