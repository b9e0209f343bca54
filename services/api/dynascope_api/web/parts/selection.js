// The fields for what part of a series is analysed, and how it is prepared.

import { fill, h } from "../dom.js";
import { prose, title } from "../format.js";
import { branchesOf, defined, fieldsOf, labelled, selectOf } from "./fields.js";

/** `given` is a job, or a spec, whose selection the fields start from. */
export function selectionFields(analysis, series, openapi, given) {
  const { slice, window, transform } = openapi.components.schemas.JobSpec.properties;
  const properties = {
    slice: { description: "Only a stretch of the series, by sample index.", ...slice },
    ...(analysis.takes_window && {
      window: {
        description: "Follow the measures along the series, in a moving window.",
        ...window,
      },
    }),
  };
  const stretch = fieldsOf({ properties }, openapi, given);
  const channel = channelField(analysis, series, given.channel);
  const steps = transformField(transform, openapi, given.transform ?? []);
  return {
    channel: channel.node,
    node: h("div", { class: "fields" }, [...stretch.node.children], steps.node),
    read: () => ({
      ...defined([
        ["channel", channel.read()],
        ["transform", steps.read()],
      ]),
      ...stretch.read(),
    }),
  };
}

function channelField(analysis, series, chosen) {
  const names = series.channels.map((channel) => channel.name);
  if (names.length === 1) return { node: null, read: () => undefined };
  const values = [
    ...names,
    ...(Array.isArray(chosen) && analysis.several_channels ? [chosen] : []),
    ...(analysis.several_channels ? [undefined] : []),
  ];
  const choices = values.map((value, place) => [
    place,
    value === undefined ? "All channels together" : [value].flat().join(" + "),
  ]);
  // Null is a job that took all channels; undefined is no choice yet.
  const first = chosen === undefined ? 0 : values.indexOf(chosen ?? undefined);
  const select = selectOf(choices, first);
  return { node: labelled("Channel", select), read: () => values[select.selectedIndex] };
}

function transformField(schema, openapi, given) {
  const kinds = branchesOf(schema.items, openapi).filter((branch) => branch.properties);
  const names = kinds.map((kind) => kind.properties.name.const);
  const list = h("ol", { class: "steps" });
  const steps = new Set();

  function add(step) {
    const { name, ...values } = typeof step === "string" ? { name: step } : step;
    const kind = kinds[names.indexOf(name)];
    const { name: _, ...properties } = kind.properties;
    const fields = fieldsOf({ properties }, openapi, values);
    const read = () => (Object.keys(fields.read()).length ? { name, ...fields.read() } : name);
    const item = h("li");
    const onclick = () => {
      steps.delete(read);
      item.remove();
      adder.focus();
      changed();
    };
    const about = { type: "button", class: "plain", "aria-label": `Remove ${name}`, onclick };
    const head = h(
      "div",
      { class: "row" },
      h("strong", {}, title(name)),
      h("button", about, "Remove"),
    );
    list.append(fill(item, head, h("p", { class: "help" }, prose(kind.description)), fields.node));
    steps.add(read);
  }

  const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));
  const choice = selectOf(
    names.map((name) => [name, title(name)]),
    null,
    { "aria-label": "Transform" },
  );
  const onclick = () => {
    add(choice.value);
    changed();
  };
  const adder = h("button", { type: "button", onclick }, "Add");
  given.forEach(add);
  const node = h(
    "details",
    { class: "group", open: given.length > 0 },
    h("summary", {}, "Transforms"),
    h("p", { class: "help" }, "Steps that prepare the series, applied in order."),
    list,
    h("div", { class: "row" }, choice, adder),
  );
  return { node, read: () => (steps.size ? [...steps].map((read) => read()) : undefined) };
}
