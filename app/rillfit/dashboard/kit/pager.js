// Moving through a long list a page at a time.

import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { button } from "./widgets.js";

export function pager(noun, size, goTo) {
  let offset = 0;
  const place = h("span.hint");
  const previous = button("Previous", () => goTo(Math.max(offset - size, 0)));
  const next = button("Next", () => goTo(offset + size));
  function show(first, total) {
    offset = first;
    if (offset && offset >= total) goTo(Math.max(Math.ceil(total / size) - 1, 0) * size);
    const shown = `${count(offset + 1)}–${count(Math.min(offset + size, total))}`;
    fill(place, total ? `${shown} of ${count(total, noun)}` : `No ${noun} matches.`);
    previous.hidden = next.hidden = total <= size;
    previous.disabled = offset === 0;
    next.disabled = offset + size >= total;
  }
  const element = h("nav.pager", { "aria-label": `Pages of ${noun}s` }, place, previous, next);
  return { element, show };
}
