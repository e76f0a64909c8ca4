// What the user says about a file: what to learn from it, and how it is written.

import { putSettings, requireVacant } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { columnChoices, learningChoices } from "../kit/learning.js";
import { field, option } from "../kit/widgets.js";

const LIKELY_TARGET = /^(y|target|label)$/i;
const CHARSETS = [
  "windows-1252",
  "windows-1250",
  "windows-1251",
  "macintosh",
  "shift_jis",
  "gb18030",
  "big5",
  "euc-kr",
];

export function readingChoices() {
  const controls = {
    charset: h(
      "select",
      option("", "UTF-8 or UTF-16"),
      CHARSETS.map((charset) => option(charset)),
    ),
    decimal: h(
      "select",
      option("", "Automatic"),
      option(".", "Point: 1.5"),
      option(",", "Comma: 1,5"),
    ),
    date_format: h("input", { placeholder: "%d/%m/%Y" }),
    columns: h("input", { placeholder: "x,y" }),
    header: h("input", { type: "number", min: 1, placeholder: "Automatic" }),
  };
  const fields = [
    field("Encoding", controls.charset),
    field("Decimal mark", controls.decimal),
    field("Date format", controls.date_format),
    field("Column names, if the file has none", controls.columns),
    field("Line of the header", controls.header),
  ];
  const element = h("details", h("summary", "File format"), h("div.fields", fields));
  return {
    element,
    namingControls: [controls.charset, controls.columns, controls.header],
    values: () =>
      Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value || null])),
    offerFixFor(message) {
      const named = Object.keys(controls).find((key) => message.includes(`${key}=`));
      if (!named) return;
      element.open = true;
      controls[named].focus();
    },
  };
}

function tableChoices(columns, likelyTarget, ignored = []) {
  const target = h(
    "select",
    { required: true },
    option("", "Choose one with numbers"),
    columns.map((column) => option(column)),
  );
  const features = columnChoices(columns, ignored);
  target.value = columns.includes(likelyTarget) ? likelyTarget : "";
  target.onchange = () => features.leaveOut(target.value);
  features.leaveOut(target.value);
  return {
    target: field("Column to predict", target),
    features: features.element,
    settings() {
      const ignore = [
        ...ignored.filter((column) => !columns.includes(column)),
        ...features.unticked(),
      ];
      return { target: target.value, ignore: ignore.filter((column) => column !== target.value) };
    },
  };
}

// Both kinds of choices are { elements, prepare() }. `prepare` gives the model's name once it is ready.

export function newModelChoices(file, columns) {
  const name = h("input", { required: true, value: file.name.replace(/\.[^.]*$/, "") });
  const missing = h("input", { placeholder: "Such as -999" });
  const table = tableChoices(
    columns,
    columns.find((column) => LIKELY_TARGET.test(column)),
  );
  const learning = learningChoices();
  return {
    elements: [
      h("div.pair", table.target, field("Model name", name)),
      table.features,
      learning.element,
      field("A value that means “missing”, besides empty and NA", missing),
    ],
    async prepare() {
      const missing_values = missing.value.trim() ? [missing.value] : [];
      await requireVacant(name.value);
      await putSettings(name.value, {
        ...table.settings(),
        ...learning.settings(),
        missing_values,
      });
      return name.value;
    },
  };
}

export function moreRowsChoices({ name, settings }, columns) {
  const table = tableChoices(columns, settings.target, settings.ignore);
  const note = h("p", `The rows are added to “${name}”, which predicts “${settings.target}”.`);
  return {
    elements: [note, table.target, table.features],
    prepare: () => putSettings(name, table.settings()).then(() => name),
  };
}
