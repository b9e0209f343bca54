// The lists of series, jobs, batches, monitors and models. The first page keeps itself up to date.

import { get, poll } from "../api.js";
import { h } from "../dom.js";
import {
  batchName,
  modelName,
  moment,
  number,
  prose,
  seriesName,
  step,
  text,
  title,
} from "../format.js";
import {
  badge,
  buttonLink,
  card,
  codeBlock,
  dotted,
  heading,
  link,
  pager,
  redrawing,
  standing,
  table,
} from "../parts/layout.js";
import { curl, pythonWith } from "../parts/snippets.js";
import { emptyState, errorSlot } from "../parts/states.js";

const PAGE_SIZE = 50;
const SERIES_NAMED = 500;
const REFRESH_MILLISECONDS = 2000;

const created = ["Created", (item) => h("time", { datetime: item.created }, moment(item.created))];
const sentence = (words) => h("span", { class: "sentence" }, prose(words));

const LISTS = {
  series: {
    name: ["Name", seriesName],
    columns: [
      ["Samples", (series) => number(series.length)],
      ["Channels", (series) => number(series.channels.length)],
      ["Step", (series) => (series.time.kind === "index" ? "–" : step(series.time))],
    ],
    actions: () => [buttonLink("#/models", "Models"), buttonLink("#/", "Add a series", "primary")],
    empty: () => ["There are no series yet. Add a file, or try a simulated example."],
  },
  jobs: {
    name: ["Analysis", (job) => dotted(title(job.analysis), job.name)],
    columns: [
      ["Series", (job) => job.seriesName ?? "–"],
      ["Status", (job) => badge(job.status)],
      ["Finding", (job) => sentence(job.summary[0] ?? job.error?.detail ?? "")],
    ],
    actions: () => buttonLink("#/analyze", "Run an analysis", "primary"),
    empty: () => ["There are no jobs yet. Each analysis that you run is kept here."],
  },
  batches: {
    name: ["Name", batchName],
    columns: [
      ["Status", (batch) => badge(batch.status)],
      ["Jobs", (batch) => number(batch.total)],
      ["Succeeded", (batch) => number(batch.counts.succeeded)],
      ["Failed", (batch) => number(batch.counts.failed)],
    ],
    empty: () => [
      "There are no batches yet. A batch runs many jobs, and gives one table.",
      codeBlock(
        pythonWith(
          'batch = client.submit_batch("ordinal_network", client.list_series(), each_channel=True)',
          "print(batch.wait().to_polars())",
        ),
        "Python",
      ),
    ],
  },
  monitors: {
    name: ["Name", (monitor) => monitor.name],
    columns: [
      ["State", standing],
      ["Score", (monitor) => text(monitor.score)],
      ["Samples", (monitor) => number(monitor.samples_seen)],
    ],
    empty: () => [
      "There are no monitors yet. A monitor learns a live signal, and tells you when it changes.",
      codeBlock(curl("v1/monitors", { name: "pump-7" }), "curl"),
    ],
  },
  models: {
    name: ["Name", modelName],
    columns: [["Method", (model) => text(model.method)]],
    actions: () => buttonLink("#/analyze?analysis=tensor_fit", "Fit a model", "primary"),
    empty: () => ["There are no models yet. A model regenerates and forecasts a series."],
  },
};

export function tableOf(section, items) {
  const {
    name: [label, nameOf],
    columns,
  } = LISTS[section];
  const first = [label, (item) => link(`#/${section}/${item.id}`, nameOf(item))];
  return table([first, ...columns, created], items, title(section));
}

export async function listView({ section, query, signal }) {
  const cursor = query.get("cursor");
  const named = section === "jobs" ? seriesNamer(signal) : (page) => page;
  const load = async () => named(await get(`v1/${section}`, { cursor, limit: PAGE_SIZE }, signal));
  const errors = errorSlot();
  const body = h("div", { class: "view" });
  const draw = redrawing(body, ({ items, next_cursor: next }) => [
    items.length ? card(null, tableOf(section, items)) : emptyState(...LISTS[section].empty()),
    pager(`#/${section}`, cursor, next, ["Newest", "Older"]),
  ]);
  draw(await load());
  if (!cursor) poll(async () => draw(await load()), errors.report, signal, REFRESH_MILLISECONDS);
  return [heading(title(section), null, LISTS[section].actions?.()), errors.node, body];
}

/** Adds its series' name to each job of a page. The series are listed again only for a new id. */
function seriesNamer(signal) {
  const names = new Map([[null, null]]);
  return async (page) => {
    if (page.items.some((job) => !names.has(job.series))) {
      const { items } = await get("v1/series", { limit: SERIES_NAMED }, signal);
      for (const job of page.items) names.set(job.series, null);
      for (const series of items) names.set(series.id, seriesName(series));
    }
    return {
      ...page,
      items: page.items.map((job) => ({ ...job, seriesName: names.get(job.series) })),
    };
  };
}
