// What both dialogs show of an upload: its progress, or a refusal and the ways out of it.

import { fill, h } from "../kit/dom.js";
import { percent } from "../kit/format.js";
import { summary } from "./ending.js";
import { inWords } from "./refusals.js";
import { sentBytes } from "./sending.js";

// `waysOut(error)` gives buttons.
export function statusPanel(waysOut) {
  const [bar, words] = [h("progress", { "aria-label": "Upload" }), h("p.hint", { role: "status" })];
  const progress = h("div", { hidden: true }, bar, words);
  const [complaint, ways] = [h("p.callout.bad", { role: "alert" }), h("div.ways")];
  let busy = false;

  function complain(error) {
    fill(complaint, inWords(error));
    ways.replaceChildren(...waysOut(error).filter(Boolean));
    (ways.hasChildNodes() ? ways : complaint).scrollIntoView({ block: "center" });
  }

  return {
    elements: [progress, complaint, ways],
    complain,
    isBusy: () => busy,
    advance(upload, file) {
      bar.value = sentBytes(upload) / file.size;
      fill(words, `${percent(bar.value)} · ${summary(upload)}`);
    },
    // One at a time.
    async run(doing, action) {
      if (busy) return;
      [busy, progress.hidden] = [true, false];
      bar.removeAttribute("value");
      fill(words, doing);
      fill(complaint);
      fill(ways);
      try {
        await action();
      } catch (error) {
        progress.hidden = true; // first, or it would shift what `complain` scrolls to
        complain(error);
      } finally {
        [busy, progress.hidden] = [false, true];
      }
    },
  };
}
