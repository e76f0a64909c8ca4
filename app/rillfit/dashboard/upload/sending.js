// Sending a CSV in pieces, each of which is learned exactly once however often it is sent.

import { call, modelPath, Refusal } from "../kit/api.js";
import { firstLines, pieceEnd } from "./rows.js";

const MIB = 1 << 20;
const HEAD_BYTES = MIB / 4;
const FIRST_PIECE_BYTES = 8 * MIB; // large, because it settles each column's type
const PIECE_BYTES = 4 * MIB;
const COUNT = /[\d,]+ (?=rows|columns)/g;
const RETRY_SECONDS = [0.25, 0.5, 1, 2, 4, 8, 15];
const WORTH_RETRYING = [0, 502, 503, 504];

const contentType = (charset) => ({
  "Content-Type": charset ? `text/csv; charset=${charset}` : "text/csv",
});

export async function readColumns(file, { charset, ...query }) {
  const body = file.slice(0, await pieceEnd(file, 0, HEAD_BYTES));
  const request = { method: "POST", query, body, headers: contentType(charset) };
  return (await call("columns", request)).columns;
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
  n = 0;
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #head = "";
  #piece = "first"; // the service hands on what each piece settles
  #warnings = new Map(); // by their text without counts

  constructor(file) {
    this.file = file;
  }

  get warnings() {
    return [...this.#warnings.values()];
  }

  // When `stopped`, it lets the piece on its way arrive, so that the counts stay true.
  async send(name, { charset, ...query }, stopped, onProgress) {
    const { file } = this;
    while (this.sentBytes < file.size && !stopped.aborted) {
      const start = this.sentBytes;
      const end = await pieceEnd(file, start, start ? PIECE_BYTES : FIRST_PIECE_BYTES);
      const request = {
        method: "POST",
        query: { ...query, piece: this.#piece },
        body: new Blob([this.#head, file.slice(start, end)]),
        headers: { ...contentType(charset), "Idempotency-Key": `${this.#id}:${start}` },
      };
      const reply = await retried(() => call(modelPath(name, "/observe"), request), stopped);
      if (!start && end < file.size) this.#head = await firstLines(file, reply.head_lines, end);
      for (const warning of reply.warnings) this.#warnings.set(warning.replace(COUNT, ""), warning);
      this.#piece = reply.next_piece;
      this.sentBytes = end;
      this.n = reply.n;
      this.accepted += reply.accepted;
      this.skipped += reply.skipped;
      onProgress();
    }
  }
}
