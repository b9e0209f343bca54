// One line with its axes, drawn as SVG at the size of its box.

import { fill, svg } from "../dom.js";
import { roundTicks } from "./ticks.js";

const TOP = 12;
const BOTTOM = 28;
const RIGHT = 8;
const CHARACTER_WIDTH = 7;

/**
 * Draw `ys` against `xs` into `canvas`; null breaks the line. `range` is the span of x,
 * `ticks(count)` marks it, `levels` are {at, label} lines across the plot, and the span of y
 * takes in `including`.
 * Returns the scales, for whoever follows a pointer.
 */
export function plot(canvas, { xs, ys, range: [from, to], ticks, levels = [], including = [] }) {
  const { width, height } = canvas.getBoundingClientRect();
  const present = ys.filter((y) => y !== null);
  const [low, high] = extent([...present, ...including, ...levels.map((level) => level.at)]);
  const rows = roundTicks(low, high, 6);
  const left = 14 + CHARACTER_WIDTH * Math.max(3, ...rows.map((row) => row.label.length));
  const [right, floor] = [width - RIGHT, height - BOTTOM];
  const x = (value) => left + ((value - from) / (to - from || 1)) * (right - left);
  const y = (value) => floor - ((value - low) / (high - low)) * (floor - TOP);

  const across = (at, kind) =>
    svg("line", { class: kind, x1: left, x2: right, y1: y(at), y2: y(at) });
  const fits = ({ at, label }) => x(at) + (label.length * CHARACTER_WIDTH) / 2 <= width;
  fill(
    canvas,
    rows.map(({ at, label }) => [
      across(at, "grid"),
      svg("text", { x: left - 8, y: y(at) + 4, "text-anchor": "end" }, label),
    ]),
    ticks(Math.max(2, Math.floor((right - left) / 105)))
      .filter(fits)
      .map(({ at, label }) => [
        svg("line", { class: "tick", x1: x(at), x2: x(at), y1: floor, y2: floor + 5 }),
        svg("text", { x: x(at), y: floor + 20, "text-anchor": "middle" }, label),
      ]),
    across(low, "tick"),
    levels.map(({ at, label }) => [
      across(at, "level"),
      svg("text", { x: left + 6, y: y(at) - 6 }, label),
    ]),
    svg("path", { class: xs.length > width ? "trace dense" : "trace", d: path(xs, ys, x, y) }),
  );
  const unscaled = (pixel) => from + ((pixel - left) / (right - left)) * (to - from);
  return { x, y, unscaled, top: TOP, floor };
}

function extent(values) {
  if (!values.length) return [0, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = (high - low) * 0.06 || Math.abs(low) * 0.05 || 1;
  return [low - margin, high + margin];
}

function path(xs, ys, x, y) {
  const steps = ys.map((value, k) => {
    if (value === null) return "";
    const point = `${x(xs[k]).toFixed(1)} ${y(value).toFixed(1)}`;
    // A stroke of no length shows a sample that stands between two holes.
    return (ys[k - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
  });
  return steps.join("");
}

/** Call `draw` once `canvas` has a size, and again whenever that changes. */
export function onResize(canvas, draw, signal) {
  const observer = new ResizeObserver(([entry]) => entry.contentRect.width > 0 && draw());
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
}
