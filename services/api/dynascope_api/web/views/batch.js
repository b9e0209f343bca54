// One batch: its progress, and its table a page at a time.

import { get, poll, post } from "../api.js";
import { h } from "../dom.js";
import {
  batchName,
  count,
  leaves,
  moment,
  number,
  prose,
  seriesName,
  text,
  title,
} from "../format.js";
import {
  badge,
  card,
  dotted,
  facts,
  heading,
  link,
  pager,
  redrawing,
  table,
} from "../parts/layout.js";
import {
  actionButton,
  deleteButton,
  downloadButton,
  errorSlot,
  warnings,
} from "../parts/states.js";

const PAGE_SIZE = 100;
const MOST_RESULT_COLUMNS = 12;

export async function batchView({ id, query, signal }) {
  const path = `v1/batches/${id}`;
  const cursor = query.get("cursor");
  const errors = errorSlot();
  const [summary, results] = [h("div"), h("div", { class: "view" })];
  const cancel = actionButton("Cancel", () => post(`${path}/cancel`), errors.report);
  const drawSummary = redrawing(summary, (batch) => progress(batch, cancel));
  const drawResults = redrawing(results, ({ items, next_cursor: next }) => [
    failures(items),
    card("Results", table(columnsOf(items), items, "Results")),
    pager(`#/batches/${id}`, cursor, next, ["First rows", "Next rows"]),
  ]);

  // The rows are read second, so that those of a finished batch are final.
  async function refresh() {
    const batch = await get(path, {}, signal);
    drawResults(await get(`${path}/results`, { cursor, limit: PAGE_SIZE }, signal));
    drawSummary(batch);
    return batch;
  }
  const batch = await refresh();
  if (!batch.ended) poll(async () => !(await refresh()).ended, errors.report, signal);

  const download = (label, format) =>
    downloadButton(label, `${path}/results?format=${format}`, `${id}.${format}`, errors.report);
  return [
    heading(
      batchName(batch),
      dotted(count(batch.total, "job"), moment(batch.created)),
      download("Save CSV", "csv"),
      download("Save Parquet", "parquet"),
    ),
    errors.node,
    warnings(batch.warnings),
    summary,
    results,
    h("div", {}, deleteButton("batches", id, "Delete this batch and its jobs?", errors.report)),
  ];
}

function progress(batch, cancel) {
  const counts = Object.entries(batch.counts)
    .filter(([, jobs]) => jobs)
    .map(([name, jobs]) => [title(name), number(jobs)]);
  return card(
    null,
    h("div", { class: "row" }, badge(batch.status), !batch.ended && cancel),
    !batch.ended && h("progress", { value: batch.progress, "aria-label": "Progress" }),
    facts(counts, "tiles"),
  );
}

/** Each reason for a failure once, with the jobs that it struck. */
function failures(rows) {
  const reasons = new Set(rows.map((row) => row.error).filter(Boolean));
  const line = (reason) => {
    const struck = rows.filter((row) => row.error === reason).map((row) => row.index);
    return h(
      "p",
      {},
      h("strong", {}, `${struck.length > 1 ? "Jobs" : "Job"} ${struck.join(", ")}: `),
      prose(reason),
    );
  };
  return (
    reasons.size > 0 && h("div", { class: "notice error", role: "note" }, [...reasons].map(line))
  );
}

/** What tells the rows apart, and then their results. */
function columnsOf(rows) {
  const differs = (cell, among = rows) => new Set(among.map((row) => text(cell(row)))).size > 1;
  const fields = (part) => {
    const flat = new Map(rows.map((row) => [row, new Map(leaves(row[part]))]));
    const names = new Set([...flat.values()].flatMap((values) => [...values.keys()]));
    return [...names].map((name) => [name, (row) => flat.get(row).get(name)]);
  };
  const succeeded = rows.filter((row) => row.result);
  const params = fields("params").filter(([, cell]) =>
    differs(cell, succeeded.length > 1 ? succeeded : rows),
  );
  const repeatsParam = ([name, cell]) =>
    params.some(
      ([other, given]) => other === name && succeeded.every((row) => cell(row) === given(row)),
    );
  const shown = [
    ...[["analysis", (row) => row.analysis]].filter(([, cell]) => differs(cell)),
    ...[["channel", (row) => row.channel]].filter(([, cell]) => rows.some(cell)),
    ...params,
    ...fields("result")
      .filter((field) => !repeatsParam(field))
      .slice(0, MOST_RESULT_COLUMNS),
  ];
  const series = ({ series: id, series_name: name }) =>
    id && link(`#/series/${encodeURIComponent(id)}`, seriesName({ id, name }));
  return [
    ["Job", (row) => (row.job ? link(`#/jobs/${row.job}`, number(row.index)) : number(row.index))],
    ["Status", (row) => badge(row.status)],
    ...(rows.some((row) => row.series) ? [["Series", series]] : []),
    ...shown.map(([field, cell]) => [title(field), (row) => text(cell(row))]),
  ];
}
