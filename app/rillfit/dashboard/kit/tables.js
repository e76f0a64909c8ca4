// Tables, and moving through a long one a page at a time.

import { breakable, fill, h, keyedChildren } from "./dom.js";
import { count, number } from "./format.js";
import { button } from "./widgets.js";

// The `roomy` columns, whose cells have that class too, are left out on a phone.
export function table(headings, body, roomy = []) {
  const heading = (text) => h(roomy.includes(text) ? "th.roomy" : "th", { scope: "col" }, text);
  return h("table", h("thead", h("tr", headings.map(heading))), body);
}

export const rowHeading = (name) =>
  h("th", { scope: "row" }, name instanceof Node ? name : breakable(name));

// The columns of the first of two fits, with their coefficients in each.
export function fitsTable(headings, fits, hasIntercept) {
  const row = (name, valueIn) =>
    h("tr", rowHeading(name), ...fits.map((fit) => h("td", number(valueIn(fit)))));
  const names = Object.keys(fits[0].coefficients);
  const rows = names.map((name) => row(name, (fit) => fit.coefficients[name]));
  const intercept = hasIntercept && row(h("em", "Intercept"), (fit) => fit.intercept);
  return table(["Column", ...headings], h("tbody", rows, intercept));
}

// Rows that keep their heading, and its focus, while their cells change. `cells` are selectors.
// The function that this gives takes a Map from each row's key to its values.
export function liveRows(body, headingOf, cells) {
  const rowsFor = keyedChildren(body, (key) =>
    h("tr", rowHeading(headingOf(key)), ...cells.map((cell) => h(cell))),
  );
  return (values) => {
    for (const [key, row] of rowsFor([...values.keys()]))
      values.get(key).forEach((value, index) => fill(row.cells[index + 1], value));
  };
}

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
