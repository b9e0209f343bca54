// Any analysis of the catalogue, as a form made from its schema.

import { catalogue, get, getOnce, post } from "../api.js";
import { fill, go, h } from "../dom.js";
import { prose, title } from "../format.js";
import { fieldsOf, labelled, selectOf, storedChoices } from "../parts/fields.js";
import { analysisLinks, buttonLink, card, fold, heading } from "../parts/layout.js";
import { selectionFields } from "../parts/selection.js";
import { requestSnippets } from "../parts/snippets.js";
import { emptyState, errorSlot, whileBusy } from "../parts/states.js";

export async function analyzeView({ query, signal }) {
  const [analyses, given] = await Promise.all([catalogue(), startingSpec(query, signal)]);
  const analysis = analyses.find((each) => each.name === given.analysis);
  return analysis ? form(analysis, given, query) : chooser(analyses, query);
}

/** What the address asks for: an earlier job to start from, or the parts of a spec. */
async function startingSpec(query, signal) {
  if (query.has("job")) return get(`v1/jobs/${encodeURIComponent(query.get("job"))}`, {}, signal);
  const { analysis, series, channel, start, stop, model } = Object.fromEntries(query);
  return { analysis, series, channel, slice: stop && { start, stop }, params: { model } };
}

function chooser(analyses, query) {
  const ordered = analyses.toSorted((a, b) => (b.name === "profile") - (a.name === "profile"));
  return [
    heading(
      "Choose an analysis",
      "Each has defaults that suit the data. If in doubt, start with the profile.",
    ),
    analysisLinks(ordered, Object.fromEntries(query)),
  ];
}

async function form(analysis, given, query) {
  const others = new URLSearchParams(
    [...query].filter(([name]) => !["analysis", "job"].includes(name)),
  );
  if (given.series) others.set("series", given.series);
  const back = buttonLink(`#/analyze?${others}`, "Other analyses");
  const head = heading(title(analysis.name), prose(analysis.summary), back);
  const input = analysis.takes_series ? await seriesFields(analysis, given) : { read: () => ({}) };
  if (!input) {
    const add = buttonLink("#/", "Add a series", "primary");
    return [head, emptyState("This analysis needs a series, and there is none yet.", add)];
  }

  const params = fieldsOf(analysis.params_schema, analysis.params_schema, given.params);
  const spec = () => ({ analysis: analysis.name, ...input.read(), params: params.read() });
  const errors = errorSlot();
  const run = h("button", { class: "primary" }, "Run");
  const snippets = h("div", {}, requestSnippets(spec()));
  const refresh = () => fill(snippets, requestSnippets(spec()));
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(run, async () => go(`#/jobs/${(await post("v1/jobs", spec())).id}`), errors.report);
  };
  const hasParams = params.node.hasChildNodes();
  const note = hasParams && h("span", { class: "help" }, "An empty field takes its default.");
  return [
    head,
    h(
      "form",
      { class: "view", onsubmit, oninput: refresh },
      input.node,
      hasParams && card("Parameters", params.node),
      h("div", { class: "submit" }, errors.node, h("div", { class: "actions" }, run, note)),
    ),
    fold("Copy this request", () => snippets),
    fold("How it works", () => explanation(analysis)),
  ];
}

async function seriesFields(analysis, given) {
  // An earlier job's series may be gone; the others are still on offer.
  const stored = storedChoices("series", given.series).catch(() => storedChoices("series"));
  const [{ items, choices }, openapi] = await Promise.all([stored, getOnce("openapi.json")]);
  if (!items.length) return null;
  const isGone = Boolean(given.series) && !items.some((item) => item.id === given.series);
  const offered = isGone ? [["", "That series was deleted: choose another"], ...choices] : choices;
  const select = selectOf(offered, given.series, { required: true });
  const [channel, rest] = [h("div", { class: "slot" }), h("div")];
  let selection;
  const build = (start) => {
    const series = items.find((item) => item.id === select.value) ?? items[0];
    selection = selectionFields(analysis, series, openapi, start);
    fill(channel, selection.channel);
    fill(rest, selection.node);
  };
  build(given);
  select.addEventListener("input", () => build(selection.read()));
  return {
    node: card(
      null,
      h("div", { class: "fields halves" }, labelled("Series", select), channel),
      rest,
    ),
    read: () => ({ series: select.value, ...selection.read() }),
  };
}

function explanation({ description, papers }) {
  const paragraph = (text) =>
    /^(>>>|\s)/.test(text) ? h("pre", { tabindex: 0 }, text) : h("p", {}, prose(text));
  return [
    description.split("\n\n").slice(1).map(paragraph),
    papers.map((paper) => h("p", { class: "help" }, paper)),
  ];
}
