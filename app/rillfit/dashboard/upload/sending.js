// Sending a CSV in pieces, each of which is learned exactly once however often it is sent.

import { call, modelPath, Refusal } from "../kit/api.js";
import { pieceEnd, rowEndsFrom } from "./rows.js";

const MIB = 1 << 20;
const HEAD_BYTES = MIB / 4;
const FIRST_PIECE_BYTES = 8 * MIB; // large, because it settles each column's type
const PIECE_BYTES = 4 * MIB;
const MOST_TITLE_ROWS = 64;
const RETRY_SECONDS = [0.25, 0.5, 1, 2, 4, 8, 15];
const WORTH_RETRYING = [0, 502, 503, 504];

const contentType = (charset) => ({
  "Content-Type": charset ? `text/csv; charset=${charset}` : "text/csv",
});

async function columnsBefore(file, end, charset) {
  return (
    await call("columns", {
      method: "POST",
      body: file.slice(0, end),
      headers: contentType(charset),
    })
  ).columns;
}

export const readColumns = async (file, charset) =>
  columnsBefore(file, await pieceEnd(file, 0, HEAD_BYTES), charset);

// Title rows may come first, so the header ends with the first row after which the columns are known.
async function headerOf(file, charset) {
  const wanted = JSON.stringify(await readColumns(file, charset));
  for (const end of (await rowEndsFrom(file, 0, FIRST_PIECE_BYTES)).slice(0, MOST_TITLE_ROWS)) {
    const columns = await columnsBefore(file, end, charset).catch((error) => {
      if (error.status !== 422) throw error;
    });
    if (JSON.stringify(columns) === wanted) return file.slice(0, end);
  }
  throw new Refusal(
    422,
    "The header row could not be found. Start the file with its line of column names.",
  );
}

async function retried(send, stopped) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await send();
    } catch (error) {
      if (stopped.aborted || !WORTH_RETRYING.includes(error.status)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
  return send();
}

// After a failure, `send` goes on from the piece that failed.
export class Transfer {
  sentBytes = 0;
  accepted = 0;
  skipped = 0;
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #header = null;

  constructor(file) {
    this.file = file;
  }

  // When `stopped`, it lets the piece on its way arrive, so that the counts stay true.
  async send(name, { charset, ...query }, stopped, onProgress) {
    const { file } = this;
    while (this.sentBytes < file.size && !stopped.aborted) {
      const start = this.sentBytes;
      const end = await pieceEnd(file, start, start ? PIECE_BYTES : FIRST_PIECE_BYTES);
      if (end < file.size) this.#header ??= await retried(() => headerOf(file, charset), stopped);
      const request = {
        method: "POST",
        query,
        body: new Blob([start ? this.#header : "", file.slice(start, end)]),
        headers: { ...contentType(charset), "Idempotency-Key": `${this.#id}:${start}` },
      };
      const reply = await retried(() => call(modelPath(name, "/observe"), request), stopped);
      this.sentBytes = end;
      this.accepted += reply.accepted;
      this.skipped += reply.skipped;
      onProgress();
    }
  }
}
