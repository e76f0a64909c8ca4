// A file's columns as they would be read, and which of its values mean "missing".

import { h } from "../kit/dom.js";
import { count, percent } from "../kit/format.js";
import { learnFrom } from "../kit/learning.js";
import { checkbox, field, option, tick } from "../kit/widgets.js";

const TYPE_NAMES = { number: "Number", date: "Date", category: "Category" };
const FEWEST_IDS = 20; // fewer rows may all differ by chance
const MOST_NAMED = 3;

const isId = ({ levels, rows, missing }) => levels >= FEWEST_IDS && levels === rows - missing;

function columnRow(name, details, model, earlier) {
  const settled = model?.features[name]?.type ?? model?.settings.features[name]?.type;
  const isFixed = Boolean(model?.features[name] || model?.settings.ignore.includes(name));
  const used = tick(isFixed ? !model.settings.ignore.includes(name) : !isId(details));
  used.disabled = isFixed;
  const found = TYPE_NAMES[settled ?? details.type] ?? (details.examples.length ? "Mixed" : "–");
  const type = h("select", { "aria-label": `Type of ${name}` }, option("", found));
  if (found !== "Category") type.append(option("category", "Category"));
  type.disabled = Boolean(settled || model?.settings.features[name]) || type.length === 1;
  if (earlier?.touched && !isFixed) used.checked = earlier.used.checked;
  if (earlier?.type.value && !type.disabled) type.value = earlier.type.value;
  const remarks = [
    details.missing > 0 && `${percent(details.missing / details.rows)} missing`,
    isId(details) && "differs in every row",
  ];
  const values = [details.examples.join(" · "), ...remarks].filter(Boolean).join(" — ");
  const element = h("li", checkbox(used, name), type, h("small", values));
  const row = { name, details, used, type, element, touched: earlier?.touched };
  used.onchange = () => (row.touched = true);
  return row;
}

// Choices survive `show`, as when another encoding respells the names.
export function columnList() {
  const list = h("ul.file-columns");
  let rows = [];
  let target = null;
  const named = (name) => rows.find((row) => row.name === name);
  const features = () => rows.filter((row) => row.name !== target);
  return {
    element: learnFrom(list),
    named,
    show({ columns, details }, model) {
      const earlier = (name, index) => (rows.length === columns.length ? rows[index] : named(name));
      rows = columns.map((name, index) =>
        columnRow(name, details[name], model, named(name) ?? earlier(name, index)),
      );
      list.replaceChildren(...rows.map((row) => row.element));
    },
    leaveOut(name) {
      target = name;
      for (const row of rows) row.element.hidden = row.name === name;
    },
    settings() {
      const categories = features().filter(({ used, type }) => used.checked && type.value);
      return {
        ignore: features().flatMap(({ name, used }) => (used.checked || used.disabled ? [] : name)),
        features: Object.fromEntries(categories.map(({ name }) => [name, { type: "category" }])),
      };
    },
  };
}

function listed(names) {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

// The setting holds for every column, so a value that is ordinary in any of them is not ticked.
function sentinelChoice(value, places, details) {
  const ordinary = Object.keys(details).filter((name) => details[name].ordinary.includes(value));
  const times = count(
    places.reduce((sum, place) => sum + place.count, 0),
    "time",
  );
  const where = `It stands ${times}, far from the rest, in ${listed(places.map((p) => p.column))}.`;
  const doubt = ordinary.length ? ` But in ${listed(ordinary)} it looks real, and would go too.` : "";
  return { ticked: !ordinary.length, hint: where + doubt };
}

export function missingChoices() {
  const [ticks, boxes] = [new Map(), h("div.stack.tight")];
  const other = h("input", { placeholder: "Such as -999" });
  const suspects = new Map();
  const added = new Set();

  function draw() {
    const values = [...new Set([...suspects.keys(), ...added])];
    for (const value of values)
      if (!ticks.has(value)) ticks.set(value, tick(suspects.get(value)?.ticked ?? true));
    boxes.replaceChildren(
      ...values.map((value) =>
        checkbox(ticks.get(value), `${value} means “missing”`, suspects.get(value)?.hint),
      ),
    );
  }

  return {
    element: h("div.stack.tight", boxes, field("Another value that means “missing”", other)),
    show({ sentinels = [], details }, model) {
      suspects.clear();
      for (const [value, places] of Map.groupBy(sentinels, (sentinel) => sentinel.value))
        if (!model?.settings.missing_values.includes(value))
          suspects.set(value, sentinelChoice(value, places, details));
      draw();
    },
    add(value) {
      added.add(value);
      draw();
      ticks.get(value).checked = true;
    },
    values() {
      const ticked = [...ticks].filter(([, box]) => box.checked && boxes.contains(box));
      return [...ticked.map(([value]) => value), other.value.trim()].filter((text) => text !== "");
    },
  };
}
