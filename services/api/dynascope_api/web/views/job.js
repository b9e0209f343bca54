// One job: its progress while it runs, and then its findings.

import { catalogue, find, followJob, get, post, sectionOf } from "../api.js";
import { fill, h } from "../dom.js";
import { leaves, moment, number, prose, seriesName, title } from "../format.js";
import { badge, buttonLink, card, dotted, facts, fold, heading, link } from "../parts/layout.js";
import { figures, measures, products } from "../parts/result.js";
import { requestSnippets } from "../parts/snippets.js";
import {
  actionButton,
  deleteButton,
  downloadButton,
  emptyState,
  errorSlot,
  failure,
  warnings,
} from "../parts/states.js";

const SELECTION = ["channel", "slice", "transform", "window"];
const STAGES = { queued: "Waiting for a worker", running: "Running", reconnecting: "Reconnecting" };

export async function jobView({ id, signal }) {
  const [job, analyses] = await Promise.all([get(`v1/jobs/${id}`, {}, signal), catalogue()]);
  const series = job.series && (await find(`v1/series/${encodeURIComponent(job.series)}`, signal));
  const analysis = analyses.find((each) => each.name === job.analysis);
  const errors = errorSlot();
  const [about, actions] = [h("span"), h("div", { class: "actions" })];
  const body = h("div", { class: "view" });

  function show(state) {
    const report = `v1/jobs/${id}/report`;
    const hasResult = state.status === "succeeded";
    fill(about, origin(state, series));
    fill(
      actions,
      state.ended && analysis && buttonLink(`#/analyze?job=${id}`, "Adjust"),
      hasResult &&
        downloadButton("Save report", report, `${job.analysis}-${id}.html`, errors.report),
    );
    const question = "Delete this job and its result?";
    fill(
      body,
      state.ended ? outcome(state, analysis, signal) : running(state, show, errors.report, signal),
      state.ended && [
        hasResult && fold("Files", () => files(state, errors.report)),
        fold(hasResult ? "Parameters used" : "Parameters", () => parameters(state)),
        analysis && fold("Copy this request", () => requestSnippets(specOf(state, analysis))),
        hasResult &&
          analysis?.papers.length > 0 &&
          fold("Papers to cite", () => analysis.papers.map((paper) => h("p", {}, paper))),
        hasResult && series && units(series.time),
        !job.batch && h("div", {}, deleteButton("jobs", id, question, errors.report)),
      ],
    );
  }

  show(job);
  const unnamed = title(job.analysis) + (series ? ` of ${seriesName(series)}` : "");
  return [heading(job.name || unnamed, about, actions), errors.node, body];
}

function origin(job, series) {
  const seconds = job.ended && job.started && (new Date(job.ended) - new Date(job.started)) / 1000;
  const stop = job.slice?.stop ? number(job.slice.stop - 1) : "the end";
  return [
    job.ended && [badge(job.status), " "],
    dotted(
      job.channel && [job.channel].flat().join(", "),
      job.slice && `samples ${number(job.slice.start)} to ${stop}`,
      job.created && moment(job.created),
      seconds && `took ${Number(seconds.toPrecision(2))} s`,
      series && link(`#/series/${series.id}`, "see the series"),
      job.batch && link(`#/batches/${job.batch}`, "part of a batch"),
    ),
  ];
}

function running(job, onEnded, report, signal) {
  const [stage, share] = [h("strong", { role: "status" }), h("span", { class: "quiet" })];
  const bar = h("progress", { "aria-label": "Progress" });
  const onProgress = ({ status, progress }) => {
    if (stage.textContent !== STAGES[status]) stage.textContent = STAGES[status];
    share.textContent = progress ? ` ${Math.floor(progress * 100)}%` : "";
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
  };
  onProgress(job);
  followJob(job.id, onProgress, signal).then(onEnded, (error) => signal.aborted || report(error));
  const cancel = actionButton("Cancel", () => post(`v1/jobs/${job.id}/cancel`), report);
  return card(null, h("div", { class: "row" }, h("p", {}, stage, share), cancel), bar);
}

function outcome(job, analysis, signal) {
  if (job.error) return failure({ message: job.error.detail });
  if (!job.result) return emptyState("This job was cancelled, so it has no result.");
  const schema = (!job.window && analysis?.result_schema) || {};
  const [verdict, ...findings] = job.summary;
  const made = products(job.result, schema).map(([kind, id]) =>
    buttonLink(`#/${sectionOf(kind)}/${id}`, `Open the new ${kind}`, "primary"),
  );
  return [
    h(
      "section",
      { class: "card verdict", "aria-label": "Findings" },
      h("p", { class: "lead" }, prose(verdict ?? "The job succeeded.")),
      findings.length > 0 &&
        h(
          "ul",
          {},
          findings.map((line) => h("li", {}, prose(line))),
        ),
      made.length > 0 && h("div", { class: "actions" }, made),
    ),
    warnings(job.warnings),
    figures(job, signal),
    measures(job, schema),
  ];
}

function units({ kind, unit }) {
  const name = unit === "s" ? "seconds" : (unit?.replace("_", " ") ?? "the series' own unit");
  const times = kind === "index" ? "" : `; a twin with “time” added is in ${name}`;
  return h("p", { class: "help" }, `Lags, periods and indices are in samples${times}.`);
}

function files(job, report) {
  const path = `v1/jobs/${job.id}`;
  const button = (name, from) => downloadButton(name, from, name, report, "file");
  const artifacts = job.artifacts.map(({ name }) => button(name, `${path}/artifacts/${name}`));
  return h("div", { class: "actions" }, button("job.json", path), artifacts);
}

function selectionOf(job) {
  const chosen = SELECTION.filter((name) => job[name] && job[name].length !== 0);
  return Object.fromEntries(chosen.map((name) => [name, job[name]]));
}

function parameters(job) {
  const entries = [...leaves(selectionOf(job)), ...leaves(job.params)]
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  return entries.length ? facts(entries) : h("p", { class: "quiet" }, "None were set.");
}

function specOf(job, analysis) {
  const series = analysis.takes_series && { series: job.series ?? "SERIES_ID" };
  return { analysis: job.analysis, ...series, ...selectionOf(job), params: job.params };
}
