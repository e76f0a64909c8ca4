// Finding where a file's rows end, without decoding it. The service does all the reading of values.

import { bytesOf } from "./files.js";

const codes = (text) => [...text].map((character) => character.charCodeAt(0));
const [NEWLINE, RETURN] = codes("\n\r");
const BEFORE_FIELD = new Set(codes(",;|\t\n\r"));
const PADDING = new Set(codes(" \xef\xbb\xbf\ufeff")); // spaces and byte-order marks

// A quote opens at the start of a field, or reopens when doubled. The one in `5" nail` is a letter.
function rowEnds(units, quote) {
  const ends = [];
  let quoted = false;
  let fieldStart = true;
  let closedAt = null;
  for (let index = 0; index < units.length - 1; index++) {
    const unit = units[index];
    if (unit === quote && (quoted || fieldStart || closedAt === index - 1)) {
      if (quoted) closedAt = index;
      quoted = !quoted;
      fieldStart = false;
    } else if (!quoted) {
      if (unit === NEWLINE || (unit === RETURN && units[index + 1] !== NEWLINE))
        ends.push(index + 1);
      fieldStart = BEFORE_FIELD.has(unit) || (fieldStart && PADDING.has(unit));
    }
  }
  return ends;
}

// The file's first lines. Quotes do not join lines as they do rows.
export async function firstLines(file, count, size) {
  const end = count ? (await rowEndsFrom(file, 0, size, ""))[count - 1] : await markLength(file);
  return bytesOf(file, 0, end);
}

async function markLength(file) {
  const [first, second] = new Uint8Array(await bytesOf(file, 0, 2));
  return first === 0xff && second === 0xfe ? 2 : 0; // Excel's UTF-16
}

// The offsets at which rows end, among `size` bytes from the row that begins at `start`.
export async function rowEndsFrom(file, start, size, quote) {
  const Units = (await markLength(file)) ? Uint16Array : Uint8Array;
  const bytes = await bytesOf(file, start, start + size);
  const width = Units.BYTES_PER_ELEMENT;
  const units = new Units(bytes, 0, Math.floor(bytes.byteLength / width));
  return rowEnds(units, codes(quote)[0]).map((end) => start + end * width);
}

// Where a piece of about `size` bytes ends. It takes a short rest along, as that may hold no row.
export async function pieceEnd(file, start, size, { quote }) {
  if (quote === undefined || file.size - start <= 1.25 * size) return file.size;
  const ends = await rowEndsFrom(file, start, size, quote);
  return ends.at(-1) ?? pieceEnd(file, start, 2 * size, { quote });
}
