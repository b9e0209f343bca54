// One series: its chart, how it was read, and the way to its profile.

import { get, post, remove } from "../api.js";
import { go, h } from "../dom.js";
import { count, leaves, sampleTime, seriesName, step, text, title } from "../format.js";
import { seriesChart } from "../parts/chart.js";
import { selectOf } from "../parts/fields.js";
import { buttonLink, card, dotted, facts, fold, heading, link, table } from "../parts/layout.js";
import { latest, reader, readingForm } from "../parts/reading.js";
import {
  actionButton,
  deleteButton,
  downloadButton,
  errorSlot,
  warnings,
} from "../parts/states.js";

const MOST_CHANNELS_LISTED = 100;

export async function seriesView({ id, query, signal }) {
  const series = await get(`v1/series/${id}`, {}, signal);
  const names = series.channels.map((channel) => channel.name);
  const errors = errorSlot();
  let selection;

  const runProfile = async () => {
    const job = await post("v1/jobs", { analysis: "profile", series: id, ...selection });
    go(`#/jobs/${job.id}`);
  };
  const profile = actionButton("", runProfile, errors.report, "primary");
  const other = buttonLink(null, "Other analyses");

  // The channel and the stretch in view are what is analysed, and are part of the address.
  function follow({ channel, start, stop }) {
    const slice = stop - start < series.length && { start, stop };
    const chosen = names.length > 1 && { channel };
    selection = { ...chosen, ...(slice && { slice }) };
    profile.textContent = slice ? "Profile this stretch" : "Profile";
    other.href = `#/analyze?${new URLSearchParams({ series: id, ...chosen, ...slice })}`;
    return new URLSearchParams({ ...chosen, ...slice }).toString();
  }
  const view = viewIn(query, series);
  follow(view);
  const onChange = (changed) =>
    history.replaceState(null, "", [`#/series/${id}`, follow(changed)].filter(Boolean).join("?"));
  const chart = seriesChart(series, view, onChange, signal);
  const onchange = (event) => chart.showChannel(names[event.target.selectedIndex]);
  const channel =
    names.length > 1
      ? selectOf(
          names.map((name) => [name, name]),
          view.channel,
          { "aria-label": "Channel", onchange },
        )
      : h("h2", {}, names[0]);

  const question = "Delete this series? Results made from it stay.";
  return [
    heading(seriesName(series), outline(series), other, profile),
    errors.node,
    warnings(series.warnings),
    card(null, h("div", { class: "row wraps" }, channel, chart.controls), chart.node),
    howRead(series, signal),
    card(series.channels.length > 1 ? "Channels" : "Values", channelTable(series.channels)),
    h(
      "div",
      { class: "actions" },
      downloadButton("Save CSV", `v1/series/${id}/values?format=csv`, `${id}.csv`, errors.report),
      deleteButton("series", id, question, errors.report),
    ),
  ];
}

function viewIn(query, { channels, length }) {
  const named = channels.find((channel) => channel.name === query.get("channel"));
  const [start, stop] = ["start", "stop"].map((name) => Number.parseInt(query.get(name), 10));
  const stretch = 0 <= start && start < stop && stop <= length && { start, stop };
  const channel = named ?? channels.find((each) => each.count) ?? channels[0];
  return { channel: channel.name, start: 0, stop: length, ...stretch };
}

function outline({ length, time, job }) {
  const hasTimes = time.kind !== "index";
  return dotted(
    count(length, "sample"),
    hasTimes && `every ${step(time)}`,
    hasTimes && `from ${sampleTime(time.start)}`,
    time.zone,
    job && link(`#/jobs/${job}`, "made by a job"),
  );
}

function howRead(series, signal) {
  const decided = leaves(series.read_as).filter(
    ([, value]) => value !== null && value.length !== 0,
  );
  if (!decided.length) return null;
  const shown = (value) => (/^[^\p{L}\d]$/u.test(value) ? h("kbd", {}, value) : text(value));
  const entries = decided.map(([name, value]) => [title(name), shown(value)]);
  if (latest?.id !== series.id) return card("How it was read", facts(entries));

  const { file, options } = latest;
  const again = reader(signal, () => remove(`v1/series/${series.id}`));
  const form = () => [
    h("p", { class: "help" }, "The new reading replaces this series."),
    readingForm(options, (chosen) => again.send(file, chosen)),
  ];
  return [
    card("How it was read", facts(entries), fold("Read it differently", form, "group")),
    again.node,
  ];
}

function channelTable(channels) {
  const column = (heading, field) => [heading, (channel) => text(channel[field])];
  const columns = [
    column("Name", "name"),
    column("Present", "count"),
    column("Missing", "missing"),
    column("Least", "min"),
    column("Mean", "mean"),
    column("Greatest", "max"),
  ];
  const hidden = channels.length - MOST_CHANNELS_LISTED;
  return [
    table(columns, channels.slice(0, MOST_CHANNELS_LISTED), "Channels"),
    hidden > 0 && h("p", { class: "help" }, `And ${count(hidden, "more channel")}.`),
  ];
}
