// One monitor, live: its state, its score, its watches and its events.

import { get, poll, post } from "../api.js";
import { h, svg } from "../dom.js";
import { count, moment, number, step, text } from "../format.js";
import {
  badge,
  card,
  codeBlock,
  dotted,
  facts,
  fold,
  heading,
  redrawing,
  standing,
  table,
} from "../parts/layout.js";
import { onResize, plot } from "../parts/plot.js";
import { curl } from "../parts/snippets.js";
import { actionButton, deleteButton, errorSlot, warnings } from "../parts/states.js";
import { roundTicks } from "../parts/ticks.js";

const MOST_EVENTS = 100;
const MOST_WATCHES = 100;
const MOST_SCORES = 1000;
const MEANINGS = {
  learning: "It is learning how this signal usually behaves.",
  steady: "The signal behaves as it did in its baseline.",
  changed: "The signal no longer behaves as it did in its baseline.",
  stuck: "The signal is stuck at one value.",
  silent: "The signal has stopped sending values.",
};

export async function monitorView({ id, signal }) {
  const path = `v1/monitors/${id}`;
  const [errors, outage] = [errorSlot(), errorSlot()];
  const [state, lists] = [h("div", { class: "view" }), h("div", { class: "view" })];
  const drawState = redrawing(state, summary);
  const drawLists = redrawing(lists, ([watches, events]) => [
    eventTable(events),
    watchTable(watches),
  ]);
  const scores = scoreChart(signal);

  async function refresh() {
    const [monitor, events] = await Promise.all([
      get(path, {}, signal),
      get(`${path}/events`, { order: "newest", limit: MOST_EVENTS }, signal),
    ]);
    drawState(monitor);
    drawLists([monitor.watches, events]);
    scores.add(monitor);
    return monitor;
  }
  const monitor = await refresh();
  poll(refresh, outage.report, signal);

  const reset = async () => {
    if (!confirm("Forget the baseline, and learn a new one from the samples that follow?")) return;
    await post(`${path}/reset`);
    await refresh();
  };
  const example = () => codeBlock(curl(`${path}/samples`, { values: [0.4, 0.9, 0.7] }), "curl");
  return [
    heading(
      monitor.name,
      dotted(labelText(monitor.match), `since ${moment(monitor.created)}`),
      actionButton("Reset baseline", reset, errors.report),
    ),
    outage.node,
    errors.node,
    state,
    scores.node,
    lists,
    fold("Send it samples", example),
    h(
      "div",
      {},
      deleteButton("monitors", id, "Delete this monitor and its events?", errors.report),
    ),
  ];
}

const labelText = (labels) =>
  Object.entries(labels)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(", ");

function summary(monitor) {
  const state = monitor.condition === "ok" ? monitor.state : monitor.condition;
  const meaning = monitor.samples_seen ? MEANINGS[state] : "It is waiting for its first samples.";
  const [only] = monitor.watches.length === 1 ? monitor.watches : [];
  const figures = [
    ["Score", monitor.score],
    ["Threshold", monitor.threshold],
    ["Samples seen", monitor.samples_seen],
    ["Samples scored", monitor.samples_scored],
    only?.window && ["Window", count(only.window, "sample")],
    only?.step && ["Step", step({ step: only.step, unit: "s" })],
  ].filter(Boolean);
  return [
    h(
      "section",
      { class: "card verdict", "aria-label": "State", "data-state": state },
      h(
        "div",
        { class: "row wraps" },
        h("p", { class: "lead" }, meaning),
        h("p", {}, standing(monitor)),
      ),
      facts(
        figures.map(([name, value]) => [name, text(value)]),
        "tiles",
      ),
    ),
    warnings(monitor.warnings),
  ];
}

/** The service keeps only the latest score, so the line begins when the page is opened. */
function scoreChart(signal) {
  const canvas = svg("svg", { class: "plot short", role: "img", "aria-label": "The live score" });
  const help =
    "By samples scored, since this page was opened. " +
    "A change is a score that stays above the threshold.";
  const node = card("Live score", canvas, h("p", { class: "help" }, help));
  let points = [];
  let threshold = null;

  function draw() {
    node.hidden = points.length === 0;
    if (node.hidden || !canvas.isConnected) return;
    const [xs, ys] = [0, 1].map((place) => points.map((point) => point[place]));
    const range = xs.length > 1 ? [xs[0], xs.at(-1)] : [xs[0] - 1, xs[0] + 1];
    const ticks = (wanted) => roundTicks(...range, wanted, 1);
    const levels = threshold ? [{ at: threshold, label: "threshold" }] : [];
    const { x, y } = plot(canvas, { xs, ys, range, ticks, levels, including: [0] });
    canvas.append(svg("circle", { class: "dot", cx: x(xs.at(-1)), cy: y(ys.at(-1)), r: 5 }));
  }

  function add(monitor) {
    threshold = monitor.threshold;
    const earlier = points
      .filter(([scored]) => scored < monitor.samples_scored)
      .slice(-MOST_SCORES);
    points = monitor.score === null ? [] : [...earlier, [monitor.samples_scored, monitor.score]];
    draw();
  }

  onResize(canvas, draw, signal);
  return { node, add };
}

function eventTable({ items, next_cursor: hasMore }) {
  if (!items.length) return card("Events", h("p", { class: "quiet" }, "Nothing has happened yet."));
  const ifAny = (has, column) => (items.some(has) ? [column] : []);
  const columns = [
    ["Event", (event) => badge(event.kind)],
    ...ifAny(
      (event) => event.time !== null,
      ["Time", ({ time }) => text(time && moment(time * 1000))],
    ),
    ["At sample", (event) => number(event.index)],
    ["Score", (event) => text(event.score)],
    ...ifAny((event) => labelText(event.labels), ["Labels", (event) => labelText(event.labels)]),
    ...ifAny((event) => event.delivery, ["Webhook", (event) => text(event.delivery?.status)]),
  ];
  const rest = hasMore && h("p", { class: "help" }, `These are the latest ${MOST_EVENTS}.`);
  return card("Events", table(columns, items, "Events"), rest);
}

function watchTable(watches) {
  if (watches.length < 2) return null;
  const worst = watches.toSorted((a, b) => (b.score ?? 0) - (a.score ?? 0)).slice(0, MOST_WATCHES);
  const columns = [
    ["Labels", (watch) => labelText(watch.labels) || "none"],
    ["State", standing],
    ["Score", (watch) => text(watch.score)],
    ["Samples", (watch) => number(watch.samples_seen)],
  ];
  return card(
    `${number(watches.length)} watches, highest score first`,
    table(columns, worst, "Watches"),
  );
}
