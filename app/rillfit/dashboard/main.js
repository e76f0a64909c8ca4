// Shows the page that the address names, and keeps it fresh.

import { call, caller, hasKey } from "./kit/api.js";
import { askForKey } from "./kit/key.js";
import { keepPolling, refresh } from "./kit/polling.js";
import { listPage } from "./list/page.js";
import { loadMethods } from "./model/methods.js";
import { modelPage } from "./model/page.js";
import { takeDropped } from "./upload/dialog.js";
import { offerInterrupted } from "./upload/unfinished.js";

// A page is { title, element, poll(), close()?, model()? }.
let page = null;

function open() {
  page?.close?.();
  const name = new URLSearchParams(location.hash.slice(1)).get("model");
  page = name ? modelPage(name) : listPage();
  document.title = `${page.title} · Rillfit`;
  document.querySelector("main").replaceChildren(page.element);
}

async function poll() {
  try {
    if (caller.mayWrite === null) {
      await loadMethods();
      caller.mayWrite = (await call("access")).write;
      document.getElementById("rights").hidden = caller.mayWrite;
      document.getElementById("key").hidden = !hasKey();
      open();
      if (caller.mayWrite) offerInterrupted();
    }
    await page.poll();
  } catch (error) {
    if (error.status !== 401) throw error;
    await askForKey();
    await poll();
  }
}

document.getElementById("key").onclick = () => askForKey(false).then(refresh);

addEventListener("hashchange", () => {
  if (!page) return;
  open();
  scrollTo(0, 0);
  page.element.querySelector("h1").focus({ preventScroll: true });
  refresh();
});

const carriesFile = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", Boolean(caller.mayWrite));
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  if (caller.mayWrite) takeDropped(event.dataTransfer.files, page.model?.());
});

keepPolling(poll);
