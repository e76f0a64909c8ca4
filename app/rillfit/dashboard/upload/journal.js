// How far each unfinished upload has got. It outlives the page, and holds none of the rows.

import { Refusal } from "../kit/api.js";
import { randomId } from "./repeating.js";

const PREFIX = `rillfit-upload ${location.pathname.replace(/[^/]*$/, "")} `;
const TAB = "rillfit-tab";
const IDLE_MS = 120_000; // by then, another tab's upload is no longer under way

const tab = sessionStorage.getItem(TAB) ?? randomId();
sessionStorage.setItem(TAB, tab);

export const recordOf = (name) => JSON.parse(localStorage.getItem(PREFIX + name));

export const records = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => recordOf(key.slice(PREFIX.length)));

export const isLeft = (record) => record.tab === tab || Date.now() - record.time > IDLE_MS;

// Only the tab that wrote the newest revision may go on, so two never send or undo at once.
export function save(record) {
  if (recordOf(record.name)?.revision !== record.revision)
    throw new Refusal(409, "Another tab has taken over this upload.", { code: "taken_over" });
  Object.assign(record, { revision: randomId(), tab, time: Date.now() });
  localStorage.setItem(PREFIX + record.name, JSON.stringify(record));
}

export function drop(record) {
  if (recordOf(record.name)?.revision === record.revision)
    localStorage.removeItem(PREFIX + record.name);
}
