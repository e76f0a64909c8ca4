// One poll at a time, twice a second, while the tab is visible; and the state of the connection.

import { Refusal } from "./api.js";
import { fill } from "./dom.js";

const PERIOD_MS = 500;
const SHORTEST_REST_MS = 150;

let hurried = false;
let wake = () => {};

export function refresh() {
  hurried = true;
  wake();
}

function report(error) {
  const connection = document.getElementById("connection");
  connection.className = error ? "bad" : "good";
  fill(connection, !error ? "Live" : error.status === 0 ? "Offline" : "Not updating");
  fill(
    document.getElementById("trouble"),
    error && `${error.message} What you see may be out of date. Retrying…`,
  );
  if (error && !(error instanceof Refusal)) console.error(error);
}

export async function keepPolling(poll) {
  document.addEventListener("visibilitychange", refresh);
  for (;;) {
    const started = performance.now();
    hurried = false;
    if (!document.hidden) await poll().then(() => report(null), report);
    if (hurried) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.max(started + PERIOD_MS - performance.now(), SHORTEST_REST_MS));
    });
  }
}
