// Values as people read them.

import { h } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FRACTION = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK_UNITS = [
  ["days", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
  ["ms", 0.001],
];
const CALENDAR_UNITS = ["month", "business_day"];
const ACRONYMS = /\b(rqa|pacf)\b/gi;
const LONGEST_LIST = 8;

export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.toExponential(3);
  return (size >= 1e5 ? WHOLE : FRACTION).format(value);
}

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const moment = (time) => MOMENT.format(new Date(time));

/** A sample's time as its file had it. */
export function sampleTime(time) {
  if (typeof time === "number") return String(Number(time.toPrecision(12)));
  return time.replace("T", " ").replace(/(:\d\d):00(?![.\d])/, "$1");
}

export function step({ step: size, unit }) {
  if (CALENDAR_UNITS.includes(unit)) return count(size, unit.replace("_", " "));
  if (unit !== "s") return `${number(size)} ${unit ?? ""}`.trim();
  const [name, seconds] = CLOCK_UNITS.find(([, each]) => size >= each) ?? CLOCK_UNITS.at(-1);
  return `${number(size / seconds)} ${size === 86400 ? "day" : name}`;
}

/** A field's or an analysis's name as a heading: `mean_out_degree` is "Mean out degree". */
export function title(name) {
  const words = (name ?? "job").replace(/[_.]/g, " ").replace(ACRONYMS, (s) => s.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const isGroup = (value) => value?.constructor === Object;

export const isShortList = (value) =>
  value.length <= LONGEST_LIST && value.every((item) => typeof item !== "object" || !item);

/** A JSON value, short enough for one cell. */
export function text(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return number(value);
  if (isGroup(value)) return JSON.stringify(value);
  if (!Array.isArray(value)) return value;
  return isShortList(value) ? value.map(text).join(", ") || "none" : count(value.length, "value");
}

/** Nested objects as [path, value] pairs. */
export function leaves(group, prefix = "") {
  return Object.entries(group ?? {}).flatMap(([name, value]) =>
    isGroup(value) ? leaves(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );
}

/** One of the service's sentences, in which backticks mark code. */
export function prose(sentence = "") {
  return sentence.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/** What has no name of its own goes by its kind and the end of its id. */
const numbered = (kind, id) => `${kind} ${id.slice(-6)}`;
export const seriesName = ({ name, id }) => name || numbered("Series", id);
export const batchName = ({ name, id }) => name || numbered("Batch", id);
// The service calls every unnamed model after the analysis that made it.
export const modelName = ({ name, id }) => (name !== "tensor_fit" && name) || numbered("Model", id);
