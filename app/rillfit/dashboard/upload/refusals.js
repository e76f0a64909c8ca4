// Why a file was refused, in words for a person at the upload's form.

import { count } from "../kit/format.js";
import { explained } from "../kit/refusals.js";

const cell = ({ row, column, value }) => `Row ${count(row)} has “${value}” under “${column}”`;

const WORDS = {
  not_a_number: (fields) => `${cell(fields)}, which is not a number.`,
  needs_date_format: (fields) =>
    `${cell(fields)}, and the format of the dates is unclear. Set Date format, or mend the file.`,
  needs_decimal: (fields) =>
    `${cell(fields)}, and the decimal mark is unclear. Set Decimal mark, or mend the file.`,
  mixed_units: (fields) => `${cell(fields)}, in another unit than the rest of the column.`,
  needs_encoding: () => "The file’s text is not in this encoding. Choose the one it was saved in.",
  needs_columns: ({ line }) =>
    "The first line holds data, not names. Give the column names, or if that line does name the" +
    ` columns, set the line of the header to ${line}.`,
  bad_column: ({ column }) => `“${column}” holds neither numbers, dates nor text.`,
  bad_file: () => "The file is damaged or cut short. Save it again.",
  too_many_columns: ({ column, limit }) =>
    `“${column}” has too many different values: the model would pass ${count(limit, "column")}.`,
  not_retained: () =>
    "The model no longer retains all of these rows, so they cannot be taken out. Finish the" +
    " upload, or keep them.",
  too_large: () => "The file is too large to send at once. Save it as CSV, or split it.",
};

export const inWords = (error) => WORDS[error.code]?.(error.fields) ?? explained(error);

// Whether saving the file again might help.
export const isOfFile = (error) =>
  "row" in (error.fields ?? {}) || ["changed_file", "bad_file"].includes(error.code);
