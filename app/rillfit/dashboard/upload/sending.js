// Sending a file in pieces, each of which is learned exactly once however often it is sent.

import { call, modelPath, Refusal } from "../kit/api.js";
import { bytesOf, checksum } from "./files.js";
import * as journal from "./journal.js";
import { keyed, randomId, retried, wasRefused } from "./repeating.js";
import { firstLines, pieceEnd } from "./rows.js";

const MIB = 1 << 20;
const FIRST_PIECE_BYTES = 8 * MIB; // large, because it settles each column's type
const PIECE_BYTES = 4 * MIB;

const contentType = ({ type }, charset) => ({
  "Content-Type": charset ? `${type}; charset=${charset}` : type,
});

export async function readColumns(file, format, { charset, ...query }) {
  const body = await bytesOf(file, 0, await pieceEnd(file, 0, FIRST_PIECE_BYTES, format));
  const headers = contentType(format, charset);
  return call("columns", { method: "POST", query: { ...query, details: true }, body, headers });
}

// An upload is this plain record, which the journal keeps. `before` is the model, if there is one.
export function newUpload(name, file, format, reading, settings, before) {
  return {
    id: randomId(),
    name,
    fileName: file.name,
    format,
    reading,
    settings, // they travel with the rows, so nothing changes until some are learned
    before: before && { n: before.n, settings: before.settings },
    pieces: [], // each { start, end, checksum, n, samples }; its samples end at number `n`
    pending: null, // the piece on its way, with the settings that it was sent under
    next: "first", // the service hands on what each piece settles
    headLines: 0,
    skipped: 0,
    notices: {},
  };
}

export const sentBytes = ({ pieces }) => pieces.at(-1)?.end ?? 0;

export const stored = ({ pieces, pending }) => [...pieces, pending].filter((each) => each?.samples);

export const learned = (upload) => stored(upload).reduce((sum, { samples }) => sum + samples, 0);

export const mayHaveChanged = (upload) => Boolean(learned(upload) || upload.pending);

export const keyOf = (upload, { start }) => `${upload.id}:${start}`;

// A mended file can go on from where the upload stopped, if all before that is as it was.
export async function requireSameStart(upload, file) {
  const { pieces, pending } = upload;
  for (const piece of pending?.samples ? [...pieces, pending] : pieces) {
    const same = checksum(await bytesOf(file, piece.start, piece.end)) === piece.checksum;
    if (!same || (piece.isLast && piece.end !== file.size)) {
      const words = "This file differs from the first in rows that are already learned.";
      throw new Refusal(409, words, { code: "other_file" });
    }
  }
}

// When `stopped`, it lets the piece on its way arrive, so that the counts stay true.
export async function send(upload, file, stopped, onProgress) {
  while (sentBytes(upload) < file.size && !stopped.aborted) {
    await sendPiece(upload, file, stopped);
    onProgress();
  }
}

async function sendPiece(upload, file, stopped) {
  const { charset, date_format, ...query } = upload.reading;
  const settings = JSON.stringify({ ...upload.settings, ...(date_format && { date_format }) });
  const start = sentBytes(upload);
  const head = start ? await firstLines(file, upload.headLines, upload.pieces[0].end) : "";
  const arrived = upload.pending?.samples ? upload.pending : null; // and must be repeated exactly
  const size = start ? PIECE_BYTES : FIRST_PIECE_BYTES;
  const end = arrived?.end ?? (await pieceEnd(file, start, size, upload.format));
  const rows = await bytesOf(file, start, end);
  const piece = { start, end, checksum: checksum(rows), isLast: end === file.size };
  upload.pending = arrived ?? { ...piece, settings };
  journal.save(upload);
  const request = {
    method: "POST",
    query: { ...query, settings: upload.pending.settings, piece: upload.next },
    body: new Blob([head, rows]),
    headers: { ...contentType(upload.format, charset), ...keyed(keyOf(upload, piece)) },
  };
  let reply;
  try {
    reply = await retried(() => call(modelPath(upload.name, "/observe"), request), stopped);
  } catch (error) {
    // A refusal of the caller, or of a reused key, says nothing of what earlier tries did.
    const isOfRows = ![401, 403].includes(error.status) && error.code !== "key_reused";
    if (wasRefused(error) && isOfRows && !arrived) upload.pending = null;
    journal.save(upload);
    throw error;
  }
  upload.pieces.push({ ...piece, n: reply.n, samples: reply.accepted ?? 1 });
  Object.assign(upload, { pending: null, next: reply.next_piece });
  upload.headLines ||= reply.head_lines;
  upload.skipped += reply.skipped ?? 0;
  for (const notice of reply.notices ?? [])
    upload.notices[JSON.stringify([notice.code, notice.columns, notice.value])] = notice;
  journal.save(upload);
}
