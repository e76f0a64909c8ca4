// What kind of file was chosen, and reading one that may change on disk meanwhile.

import { Refusal } from "../kit/api.js";

const MOST_WHOLE_BYTES = 256 << 20; // the service's limit for one body
const TAIL_BYTES = 1 << 16;

// A file with a `quote` can be cut between rows. Any other goes in one request.
const CSV = { type: "text/csv", quote: '"' };
export const EXPORT = { type: "application/octet-stream" };
const FORMATS = [
  [/^RILLFIT\n/, EXPORT],
  [/^PAR1/, { type: "application/vnd.apache.parquet" }],
  [/^ARROW1/, { type: "application/vnd.apache.arrow.file" }],
  [/^\s*\[\s*\{/, { type: "application/json" }],
  [/^\s*\{\s*\n/, { type: "application/json" }],
  [/^\s*\{/, { type: "application/x-ndjson", quote: "" }],
];
export const EXTENSIONS = ".csv,.tsv,.txt,.ndjson,.jsonl,.json,.parquet,.arrow,.feather,.rillfit";

const WORKBOOK = /\.(xls[xmb]?|ods|numbers)$/i;
const PACKED = /^(PK\x03\x04|\x1f\ufffd|BZh\d1AY|\ufffd7zXZ)/;
const NOT_A_TABLE = /^(%PDF-|\ufffdPNG|GIF8[79]a|\ufffd{4}.{2}(JFIF|Exif))/s;

const unfit = (words) => new Refusal(422, words);

export const isCsv = (format) => format.type === CSV.type;

export async function formatOf(file) {
  if (!file.size) throw unfit("The file is empty. Choose one with a header and some rows.");
  if (WORKBOOK.test(file.name))
    throw unfit("A workbook cannot be read. Save its sheet as CSV, and choose that.");
  const start = new TextDecoder().decode(await bytesOf(file, 0, 1024));
  if (PACKED.test(start)) throw unfit("The file is compressed. Unpack it, and choose what it holds.");
  if (NOT_A_TABLE.test(start)) throw unfit("This is no table. Choose a CSV, NDJSON or Parquet file.");
  const format = FORMATS.find(([mark]) => mark.test(start))?.[1] ?? CSV;
  if (format !== EXPORT && !("quote" in format) && file.size > MOST_WHOLE_BYTES)
    throw unfit("The file is over 256 MB. Save it as CSV or NDJSON, which may have any size.");
  return format;
}

const tails = new WeakMap();

// Chromium refuses to read a file that was saved again after it was chosen. Firefox reads it up to
// its old size, which would cut the last rows short, so its end must stay the same.
export async function bytesOf(file, start, end) {
  const read = (...range) => file.slice(...range).arrayBuffer();
  const [bytes, tail] = await Promise.all([read(start, end), read(-TAIL_BYTES)]).catch(() => []);
  if (tail && !tails.has(file)) tails.set(file, checksum(tail));
  if (tail && checksum(tail) === tails.get(file)) return bytes;
  const words = "The file has changed since it was chosen, or cannot be read.";
  throw new Refusal(422, words, { code: "changed_file" });
}

// FNV-1a. The browser's own digests need HTTPS.
export function checksum(bytes) {
  const units = new Uint8Array(bytes);
  let hash = 0x811c9dc5;
  for (let index = 0; index < units.length; index++)
    hash = Math.imul(hash ^ units[index], 0x01000193);
  return hash;
}

export const modelNameFor = (file) => file.name.replace(/\.[^.]*$/, "");
