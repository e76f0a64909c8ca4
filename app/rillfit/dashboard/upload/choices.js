// What the user says about a file: what to learn from it, and how it is written.

import { h } from "../kit/dom.js";
import { columnChoices, learningChoices } from "../kit/learning.js";
import { field, option } from "../kit/widgets.js";

const LIKELY_TARGET = /^(y|target|label)$/i;
const CHARSETS = ["windows-1252", "windows-1250", "windows-1251", "macintosh", "shift_jis", "gb18030", "big5", "euc-kr"];

export function readingChoices() {
  const controls = {
    charset: h("select", option("", "UTF-8 or UTF-16"), CHARSETS.map((charset) => option(charset))),
    decimal: h("select", option("", "Automatic"), option(".", "Point: 1.5"), option(",", "Comma: 1,5")),
    date_format: h("input", { placeholder: "%d/%m/%Y" }),
  };
  const fields = [
    field("Encoding", controls.charset),
    field("Decimal mark", controls.decimal),
    field("Date format", controls.date_format),
  ];
  const element = h("details", h("summary", "File format"), h("div.fields", fields));
  return {
    element,
    charset: controls.charset,
    values: () => Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value || null])),
    offerFixFor(message) {
      const named = Object.keys(controls).find((key) => message.includes(`${key}=`));
      if (!named) return;
      element.open = true;
      controls[named].focus();
    },
  };
}

export function newModelChoices(file, columns) {
  const name = h("input", { required: true, value: file.name.replace(/\.[^.]*$/, "") });
  const target = h("select", columns.map((column) => option(column)));
  const missing = h("input", { placeholder: "Such as -999. Empty cells and NA always do." });
  const [features, learning] = [columnChoices(columns), learningChoices()];
  target.value = columns.find((column) => LIKELY_TARGET.test(column)) ?? columns.at(-1);
  target.onchange = () => features.leaveOut(target.value);
  features.leaveOut(target.value);
  return {
    elements: [
      h("div.pair", field("Column to predict", target), field("Model name", name)),
      features.element,
      learning.element,
      field("Value that means “missing”", missing),
    ],
    name: () => name.value,
    settings: () => ({
      target: target.value,
      ignore: features.unticked().filter((column) => column !== target.value),
      missing_values: missing.value.trim() ? [missing.value] : [],
      ...learning.settings(),
    }),
  };
}
