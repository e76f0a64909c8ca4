// A small line of values, on a scale that starts at zero.

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

export function sparkline(values) {
  if (values.length < 2) return "";
  const top = Math.max(...values) || 1;
  const points = values.map((value, index) => [
    (100 * index) / (values.length - 1),
    22 - (20 * value) / top,
  ]);
  const frame = {
    class: "sparkline",
    viewBox: "0 0 100 24",
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return svg("svg", frame, svg("polyline", { points: points.join(" ") }));
}
