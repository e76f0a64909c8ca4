// From a file to a model: the ways in, and the dialog that starts an upload.

import { modelNamed, Refusal, requireVacant } from "../kit/api.js";
import { fill, h } from "../kit/dom.js";
import { button, chooseFile, dialog, forWriters, notify, submitButton } from "../kit/widgets.js";
import { learningForm } from "./choices.js";
import { keep, roomToUndo, settle } from "./ending.js";
import { EXPORT, EXTENSIONS, formatOf, isCsv } from "./files.js";
import { openImportOf } from "./importing.js";
import * as journal from "./journal.js";
import { readingChoices } from "./reading.js";
import { inWords, isOfFile } from "./refusals.js";
import { learned, mayHaveChanged, newUpload, readColumns, send } from "./sending.js";
import { statusPanel } from "./status.js";
import { openUnfinished } from "./unfinished.js";

const MOST_COLUMNS = 2000;

// `model` gives the model to add rows to; without it, a new one is made.
export function uploadButton(label = "Upload CSV", model = () => null, style = "primary") {
  const choose = () => chooseFile(EXTENSIONS, (file) => openUpload(file, model()));
  return forWriters(button(label, choose, style));
}

export function dropZone(title, hint, model) {
  return h("section.drop", h("h2", title), h("p.hint", hint), uploadButton("Choose a file", model));
}

export function takeDropped(files, model) {
  const open = document.querySelector("dialog[open]");
  if (open) {
    const aside = open.querySelector(".aside") ?? h("p.callout.warn.aside", { role: "alert" });
    open.querySelector("h2").after(aside);
    fill(aside, "The dropped file was not taken. Finish or close this first.");
    aside.scrollIntoView({ block: "nearest" });
  } else if (files.length > 1) {
    notify("Drop one file at a time. The next can then be added to its model.", "bad");
  } else openUpload(files[0], model);
}

async function openUpload(file, model) {
  try {
    const format = await formatOf(file);
    if (format === EXPORT) return openImportOf(file);
    const unfinished = await unfinishedFor(file, model);
    if (unfinished) return openUnfinished(unfinished, file);
    const whole = model && (await modelNamed(model.name, MOST_COLUMNS));
    openChoices(file, format, whole);
  } catch (error) {
    notify(inWords(error), "bad");
  }
}

// Until it has ended, the same file again must not be learned from its start.
async function unfinishedFor(file, model) {
  const upload = model
    ? journal.recordOf(model.name)
    : journal.records().find(({ fileName }) => fileName === file.name);
  if (!upload) return null;
  if (!journal.isLeft(upload)) throw new Refusal(409, "Another tab is uploading to this model.");
  try {
    await settle(upload);
    return upload;
  } catch (error) {
    if (error.code !== "too_late") throw error;
  }
}

function openChoices(file, format, model) {
  const [choices, reading] = [learningForm(file, model), readingChoices(isCsv(format))];
  const status = statusPanel(waysOut);
  const learnButton = submitButton("Learn");
  const closed = new AbortController();
  let previewed = null; // the reading choices that the columns were listed under

  const isPreviewed = () => previewed === JSON.stringify(reading.values());

  async function offerColumns() {
    do {
      const values = reading.values();
      choices.show(await readColumns(file, format, { ...values, target: model?.settings.target }));
      previewed = JSON.stringify(values);
    } while (!isPreviewed());
  }

  async function begin() {
    const [name, into] = [choices.name(), choices.destination()];
    const before = await (into ? modelNamed(name) : requireVacant(name));
    if (!into && journal.recordOf(name)) journal.drop(journal.recordOf(name)); // its model is gone
    const settings = { ...choices.settings(), ...roomToUndo(before) };
    return newUpload(name, file, format, reading.values(), settings, before);
  }

  async function learn() {
    const upload = await begin();
    try {
      choices.element.disabled = true;
      await send(upload, file, closed.signal, () => status.advance(upload, file));
      if (closed.signal.aborted) throw new Refusal(0, "The upload was cancelled.");
      if (!learned(upload)) throw new Refusal(422, "No row has a value in the column to predict.");
      await keep(upload);
      element.close();
    } catch (error) {
      choices.element.disabled = false;
      if (!mayHaveChanged(upload)) {
        journal.drop(upload);
        throw error;
      }
      openUnfinished(upload, file, closed.signal.aborted ? null : error);
      element.close();
    }
  }

  async function preview() {
    learnButton.disabled = choices.element.hidden; // until the columns have been seen
    await status.run("Reading the first rows…", offerColumns);
    learnButton.disabled = false;
  }

  async function submit(event) {
    event.preventDefault();
    const hasSeenColumns = !choices.element.hidden;
    await previewing;
    if (status.isBusy()) return;
    if (!isPreviewed()) await (previewing = preview());
    if (hasSeenColumns && isPreviewed() && form.reportValidity()) status.run("Learning…", learn);
  }

  function waysOut(error) {
    reading.offerFixFor(error);
    const { column, value } = error.fields ?? {};
    const row = choices.columns.named(column);
    const isFeature = row && !row.element.hidden;
    const isWord = ["not_a_number", "mixed_units"].includes(error.code);
    const retry = (label, change) =>
      button(label, () => {
        change();
        form.requestSubmit();
      });
    const useChosen = (chosen) => {
      [file, previewed] = [chosen, null];
      previewing = preview();
    };
    return [
      isWord && retry(`Read “${value}” as missing`, () => choices.missing.add(value)),
      isWord &&
        isFeature &&
        !row.type.disabled &&
        retry("Learn it as categories", () => (row.type.value = "category")),
      isFeature && !row.used.disabled && retry("Leave the column out", () => row.used.click()),
      isOfFile(error) && button("Choose the mended file", () => chooseFile(EXTENSIONS, useChosen)),
    ];
  }

  const form = h(
    "form.stack",
    { onsubmit: submit, noValidate: true },
    choices.element,
    reading.element,
    status.elements,
    h(
      "div.buttons",
      button("Cancel", () => element.close()),
      learnButton,
    ),
  );
  const element = dialog(`Learn from ${file.name}`, form);
  element.addEventListener("close", () => closed.abort());
  reading.element.onchange = () => {
    if (!status.isBusy()) previewing = preview();
  };
  let previewing = preview();
}
