// How a file is written, where that cannot be told from the file.

import { h } from "../kit/dom.js";
import { field, option } from "../kit/widgets.js";

const ASKED_FOR = {
  needs_encoding: "charset",
  needs_decimal: "decimal",
  needs_date_format: "date_format",
  needs_columns: "columns",
  bad_header: "header",
};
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

export function readingChoices(isCsv) {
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
    isCsv && field("Encoding", controls.charset),
    field("Decimal mark", controls.decimal),
    field("Date format", controls.date_format),
    isCsv && field("Column names, if the file has none", controls.columns),
    isCsv && field("Line of the header", controls.header),
  ];
  const element = h("details", h("summary", "File format"), h("div.fields", fields));
  return {
    element,
    values: () =>
      Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value || null])),
    offerFixFor({ code }) {
      const named = ASKED_FOR[code];
      if (!named) return;
      element.open = true;
      controls[named].focus();
    },
  };
}
