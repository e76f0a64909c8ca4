// Plotly charts that follow the theme, keep their zoom, and are drawn only while in sight.

import { h } from "./dom.js";

const CONFIG = { displayModeBar: false };
const FEW_DOTS = 50;
const dark = matchMedia("(prefers-color-scheme: dark)");
let loading = null;

// Plotly reads tags, entities and %{templates} in its labels.
export const plain = (text) =>
  String(text).replace(/[&<>%$]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function line(name, x, y, tone, style = {}) {
  return { name, x, y, mode: "lines", line: { color: colour(tone), width: 2, ...style } };
}

export function dots(name, x, y, tone, style = {}) {
  const [size, opacity] = x.length < FEW_DOTS ? [8, 0.9] : [5, 0.55];
  return {
    name,
    x,
    y,
    mode: "markers",
    marker: { color: colour(tone), size, opacity, ...style },
  };
}

export function band(name, x, lower, upper) {
  const edge = (label, y) => ({ ...line(label, x, y, "band", { width: 0 }), connectgaps: true });
  return [
    { ...edge("Lower end", lower), showlegend: false },
    { ...edge(name, upper), fill: "tonexty", fillcolor: colour("band") },
  ];
}

export function level(y) {
  const style = { color: colour("muted"), width: 1, dash: "dot" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: style };
}

function loadPlotly() {
  return (loading ??= new Promise((onload, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The charts could not be loaded."));
    };
    document.head.append(h("script", { src: "assets/plotly.min.js", onload, onerror }));
  }));
}

function axis({ title, ...rest } = {}) {
  return {
    title: { text: plain(title ?? ""), standoff: 8 },
    gridcolor: colour("grid"),
    zeroline: false,
    automargin: true,
    ...rest,
  };
}

function themed({ x, y, ...rest }) {
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    hoverlabel: {
      bgcolor: colour("card"),
      bordercolor: colour("line"),
      font: { color: colour("ink") },
    },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    margin: { t: 8, r: 8, b: 8, l: 8 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    // On a touch screen a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: `${x?.title}`,
    xaxis: axis({ showgrid: false, showline: true, linecolor: colour("line"), ...x }),
    yaxis: axis(y),
    ...rest,
  };
}

// `show` takes a function that gives { traces, ...layout }, or null while there is nothing to plot.
// `pick` takes the `customdata` of a point that is clicked.
export function chart(label, closed, pick) {
  const canvas = h("div.canvas");
  const element = h(
    "div.chart",
    { role: "img", "aria-label": label, "data-note": "Loading…" },
    canvas,
  );
  let figure, drawn, inSight, dragging;

  async function draw() {
    if (!inSight || dragging || figure === drawn) return;
    try {
      await loadPlotly();
    } catch (error) {
      element.dataset.note = error.message;
      return;
    }
    if (closed.aborted || figure === drawn) return;
    const { traces, ...layout } = (drawn = figure)() ?? {};
    element.dataset.note = traces ? "" : "Nothing to plot yet";
    const size = { width: element.clientWidth, height: element.clientHeight };
    if (!traces) return Plotly.purge(canvas);
    Plotly.react(canvas, traces, { ...themed(layout), ...size }, CONFIG);
    canvas.removeAllListeners("plotly_click");
    canvas.on("plotly_click", ({ points: [{ customdata }] }) => customdata && pick?.(customdata));
  }

  function redraw() {
    drawn = undefined;
    draw();
  }

  function endDrag() {
    dragging = false;
    setTimeout(draw); // after Plotly has taken the zoom
  }

  const sight = new IntersectionObserver(
    (entries) => {
      inSight = entries.at(-1).isIntersecting;
      draw();
    },
    { rootMargin: "200px" },
  );
  const observers = [sight, new ResizeObserver(redraw)];
  for (const observer of observers) observer.observe(element);
  element.addEventListener("pointerdown", () => (dragging = true));
  for (const type of ["pointerup", "pointercancel"])
    addEventListener(type, endDrag, { signal: closed });
  dark.addEventListener("change", redraw, { signal: closed });
  closed.addEventListener("abort", () => {
    for (const observer of observers) observer.disconnect();
    if (drawn) Plotly.purge(canvas);
  });

  return {
    element,
    redraw,
    show(next) {
      figure = next;
      draw();
    },
  };
}
