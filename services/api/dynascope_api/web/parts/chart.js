// A series that can be zoomed at any length: the service sends the outline of the stretch in view.

import { get } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { number, sampleTime } from "../format.js";
import { onResize, plot } from "./plot.js";
import { errorSlot } from "./states.js";
import { timeTicks } from "./ticks.js";

const FEWEST_SAMPLES = 8;
const SHORTEST_DRAG = 6;
const HELP = "Drag to zoom, and double-click to see all. Keys: plus, minus, arrows and 0.";

/** `view` is {channel, start, stop}; `onChange` hears of each new one. */
export function seriesChart(series, view, onChange, signal) {
  const canvas = svg("svg", { class: "plot zoomable", tabindex: 0, role: "img" });
  canvas.ariaLabel = `The series. ${HELP}`;
  const overlay = svg("g");
  const caption = h("p", { class: "help", "aria-live": "polite" }, "Loading…");
  const readout = h("p", { class: "help readout" }, HELP);
  const errors = errorSlot();
  let outline, scales, dragStart, isLoading, isStale;

  // One request at a time: a burst of changes costs two, and the last one wins.
  async function load() {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    canvas.ariaBusy = "true";
    try {
      while (isStale) {
        isStale = false;
        const asked = { ...view, buckets: Math.min(Math.ceil(canvas.clientWidth) || 1, 4000) };
        draw(await get(`v1/series/${series.id}/outline`, asked, signal), asked);
      }
      errors.report(null);
    } catch (error) {
      errors.report(error);
    }
    isLoading = false;
    canvas.ariaBusy = null;
  }

  function draw(found, { start, stop }) {
    outline = found;
    const ticks = (wanted) => timeTicks(series.time, outline, wanted);
    scales = plot(canvas, {
      xs: outline.indices,
      ys: outline.values,
      range: [start, stop - 1],
      ticks,
    });
    canvas.append(fill(overlay));
    const isEmpty = outline.values.every((value) => value === null);
    caption.textContent =
      (stop - start === series.length
        ? `All ${number(series.length)} samples`
        : `Samples ${number(start)} to ${number(stop - 1)} of ${number(series.length)}`) +
      (isEmpty ? ": every one is missing" : "");
  }

  function change(changes) {
    view = { ...view, ...changes };
    onChange(view);
    load();
  }

  function look(from, to) {
    const size = Math.min(Math.max(Math.round(to - from), FEWEST_SAMPLES), series.length);
    const start = Math.min(Math.max(Math.round((from + to - size) / 2), 0), series.length - size);
    change({ start, stop: start + size });
  }

  const zoom = (factor, about = (view.start + view.stop) / 2) =>
    look(about + (view.start - about) * factor, about + (view.stop - about) * factor);
  const pan = (share) => {
    const shift = (view.stop - view.start) * share;
    look(view.start + shift, view.stop + shift);
  };
  const reset = () => look(0, series.length);
  const pixelOf = (event) => event.clientX - canvas.getBoundingClientRect().left;

  function hover(pixel) {
    const { x, y, unscaled, top, floor } = scales;
    const { indices, values, times } = outline;
    const after = indices.findIndex((index) => index >= unscaled(pixel));
    const nearer = (k) => (pixel - x(indices[k - 1]) < x(indices[k]) - pixel ? k - 1 : k);
    const k = after < 0 ? indices.length - 1 : nearer(after);
    const band = dragStart !== undefined && {
      class: "band",
      x: Math.min(dragStart, pixel),
      width: Math.abs(pixel - dragStart),
      y: top,
      height: floor - top,
    };
    const dot = values[k] !== null && { class: "dot", cx: x(indices[k]), cy: y(values[k]), r: 4 };
    fill(overlay, band && svg("rect", band), dot && svg("circle", dot));
    readout.textContent = `${sampleTime(times[k])}: ${dot ? number(values[k]) : "missing"}`;
  }

  const moves = [
    ["←", "Earlier", ["ArrowLeft"], () => pan(-0.25)],
    ["→", "Later", ["ArrowRight"], () => pan(0.25)],
    ["−", "Zoom out", ["-", "_"], () => zoom(2)],
    ["+", "Zoom in", ["+", "="], () => zoom(0.5)],
    ["All", "Show all", ["0"], reset],
  ];
  const leave = () => {
    dragStart = undefined;
    fill(overlay);
    readout.textContent = HELP;
  };
  const listeners = {
    pointerdown(event) {
      if (event.button !== 0 || !scales) return;
      dragStart = pixelOf(event);
      canvas.setPointerCapture(event.pointerId);
    },
    pointermove: (event) => scales && hover(pixelOf(event)),
    pointerup(event) {
      const ends = [dragStart, pixelOf(event)];
      leave();
      if (!(Math.abs(ends[1] - ends[0]) >= SHORTEST_DRAG)) return;
      const [from, to] = ends.map(scales.unscaled).sort((a, b) => a - b);
      look(Math.max(from, view.start), Math.min(to + 1, view.stop));
    },
    pointerleave: leave,
    pointercancel: leave,
    dblclick: reset,
    // A pinch on a touchpad arrives as a wheel with Ctrl. The plain wheel is left to the page.
    wheel(event) {
      if (!event.ctrlKey || !scales) return;
      event.preventDefault();
      zoom(2 ** Math.max(-1, Math.min(event.deltaY / 60, 1)), scales.unscaled(pixelOf(event)));
    },
    keydown(event) {
      const move = moves.find(([, , keys]) => keys.includes(event.key));
      if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      move[3]();
    },
  };
  for (const [type, listener] of Object.entries(listeners)) {
    canvas.addEventListener(type, listener, { passive: false });
  }
  onResize(canvas, load, signal);

  const buttons = moves.map(([sign, label, , onclick]) =>
    h("button", { type: "button", "aria-label": label, title: label, onclick }, sign),
  );
  return {
    controls: h("div", { class: "joined" }, buttons),
    node: h("div", {}, canvas, h("div", { class: "row wraps" }, caption, readout), errors.node),
    showChannel: (channel) => change({ channel }),
  };
}
