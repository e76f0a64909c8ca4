// From a CSV to a model: the ways in, and the dialog that follows the upload.

import { modelLink, Refusal } from "../kit/api.js";
import { fill, h } from "../kit/dom.js";
import { count, percent } from "../kit/format.js";
import { refresh } from "../kit/polling.js";
import { rememberUpload } from "../kit/uploads.js";
import {
  button,
  chooseFile,
  dialog,
  form,
  forWriters,
  notify,
  submitButton,
} from "../kit/widgets.js";
import { moreRowsChoices, newModelChoices, readingChoices } from "./choices.js";
import { readColumns, Transfer } from "./sending.js";

// `model` gives the model to add rows to; without it, a new one is made.
export function uploadButton(label = "Upload CSV", model = () => null, style = "primary") {
  const choose = () => chooseFile(".csv,.tsv,.txt", (file) => openUpload(file, model()));
  return forWriters(button(label, choose, style));
}

export function dropZone(title, hint, model) {
  return h("section.drop", h("h2", title), h("p.hint", hint), uploadButton("Choose a file", model));
}

function summary({ accepted, skipped }) {
  return `Learned ${count(accepted, "row")}${skipped ? `, and skipped ${count(skipped)} with no target` : ""}.`;
}

function resumable(error, transfer) {
  if (!transfer.sentBytes) return error;
  const rows = count(transfer.accepted + transfer.skipped);
  const place = `The first ${rows} rows are stored: another try goes on from there.`;
  return new Refusal(error.status, `${error.message} ${place}`);
}

export function openUpload(file, model) {
  const [transfer, reading, closed] = [new Transfer(file), readingChoices(), new AbortController()];
  const setup = h("fieldset.stack");
  const [bar, status] = [
    h("progress", { "aria-label": "Upload", max: file.size }),
    h("p.hint", { role: "status" }),
  ];
  const progress = h("div", { hidden: true }, bar, status);
  let choices = null;
  let name;

  async function offerColumns() {
    const columns = await readColumns(file, { ...reading.values(), target: model?.settings.target });
    choices = model ? moreRowsChoices(model, columns) : newModelChoices(file, columns);
    setup.replaceChildren(...choices.elements);
    setup.querySelector("select").focus();
  }

  function showProgress() {
    bar.value = transfer.sentBytes;
    fill(status, `${percent(transfer.sentBytes / file.size)} · ${summary(transfer)}`);
  }

  async function learn() {
    setup.disabled = true;
    progress.hidden = false;
    if (!transfer.sentBytes) {
      fill(status, "Reading the first rows…");
      name = await choices.prepare();
    }
    await transfer.send(name, reading.values(), closed.signal, showProgress);
    if (closed.signal.aborted) return notify(`Stopped. ${summary(transfer)}`);
    element.close();
    rememberUpload(name, transfer.n, transfer.warnings);
    notify(summary(transfer));
    location.hash = modelLink(name);
    refresh();
  }

  async function advance() {
    try {
      if (!file.size)
        throw new Refusal(422, "The file is empty. Choose one with a header and some rows.");
      await (choices ? learn() : offerColumns());
    } catch (error) {
      setup.disabled = transfer.sentBytes > 0;
      progress.hidden = !setup.disabled;
      reading.offerFixFor(error.message);
      throw resumable(error, transfer);
    }
  }

  const buttons = [button("Cancel", () => element.close()), submitButton("Learn")];
  const steps = form(advance, [setup, reading.element, progress], buttons);
  const element = dialog(`Learn from ${file.name}`, steps);
  element.addEventListener("close", () => closed.abort());
  for (const control of reading.namingControls) {
    control.onchange = () => {
      if (setup.disabled) return;
      choices = null;
      steps.requestSubmit();
    };
  }
  steps.requestSubmit();
}
