// Form fields made from a JSON schema. Each is {node, read}; `read` gives undefined for a default.
// Ranges are left to the service, whose messages name the field and the remedy.

import { get, sectionOf } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { isGroup, modelName, moment, prose, seriesName, title } from "../format.js";
import { deferred } from "./states.js";

const MOST_CHOICES = 200;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** A field for each property. `root` is the document that references point into. */
export function fieldsOf(schema, root, values = {}) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const isRequired = schema.required?.includes(name) ?? false;
    return [name, fieldOf(name, property, root, values?.[name], isRequired)];
  });
  const isWide = (node) => node.classList.contains("group");
  const nodes = fields.map(([, field]) => field.node).toSorted((a, b) => isWide(a) - isWide(b));
  return {
    node: h("div", { class: "fields" }, nodes),
    read: () => defined(fields.map(([name, field]) => [name, field.read()])),
  };
}

export const defined = (entries) =>
  Object.fromEntries(entries.filter(([, value]) => value !== undefined));

function resolved(schema, root) {
  if (!schema.$ref) return schema;
  return schema.$ref
    .split("/")
    .slice(1)
    .reduce((part, step) => part[step], root);
}

/** The alternatives that a schema allows. */
export function branchesOf(schema, root) {
  const whole = resolved(schema, root);
  const parts = whole.anyOf ?? whole.oneOf;
  return parts ? parts.flatMap((part) => branchesOf(part, root)) : [whole];
}

/** A control with its label, and its description below. `shown` is the control's wrapper. */
export function labelled(label, control, description, shown = control) {
  const help = description && h("p", { class: "help", id: newId() }, prose(description));
  control.id = newId();
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), shown, help || null);
}

/** A select of [value, label] pairs. */
export function selectOf(choices, chosen, attributes = {}) {
  return fill(h("select", attributes), optionsOf(choices, chosen));
}

function optionsOf(choices, chosen) {
  return choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

/** A choice among the stored series or models, the newest first. */
export async function storedChoices(kind, chosen) {
  const path = `v1/${sectionOf(kind)}`;
  const { items } = await get(path, { limit: MOST_CHOICES });
  if (chosen && !items.some((item) => item.id === chosen)) {
    items.unshift(await get(`${path}/${encodeURIComponent(chosen)}`));
  }
  const name = kind === "series" ? seriesName : modelName;
  const choices = items.map((item) => [item.id, `${name(item)} (${moment(item.created)})`]);
  return { items, choices };
}

function fieldOf(name, schema, root, value, isRequired) {
  const all = branchesOf(schema, root);
  const branches = all.filter((branch) => branch.type !== "null");
  const group = branches.find((branch) => branch.properties);
  if (group) return groupField(name, schema, fieldsOf(group, root, value), all.length > 1, value);
  const kind = branches[0]["x-stored"];
  if (kind) return storedField(name, schema, kind, value);
  if (branches.every((branch) => branch.enum || "const" in branch || branch.type === "boolean")) {
    return choiceField(name, schema, branches, value);
  }
  return textField(name, schema, branches, value, isRequired);
}

function groupField(name, schema, inner, isOptional, value) {
  const help = schema.description && h("p", { class: "help" }, prose(schema.description));
  if (!isOptional) {
    const read = () => (Object.keys(inner.read()).length ? inner.read() : undefined);
    const about = { class: "group", open: read() !== undefined };
    return { node: h("details", about, h("summary", {}, title(name)), help, inner.node), read };
  }
  // Disabled while it is off, so that its required fields do not hold up the form.
  const body = h("fieldset", {}, inner.node);
  const toggle = h("input", { type: "checkbox", checked: isGroup(value) });
  const follow = () => (body.hidden = body.disabled = !toggle.checked);
  toggle.addEventListener("change", follow);
  follow();
  const label = h("label", { class: "check" }, toggle, title(name));
  return {
    node: h("div", { class: "group" }, label, help, body),
    read: () => (toggle.checked ? inner.read() : undefined),
  };
}

function storedField(name, schema, kind, value) {
  const select = h("select", { required: true });
  const shown = deferred(async () => {
    const { choices } = await storedChoices(kind, value);
    fill(select, optionsOf(choices.length ? choices : [["", `There is no ${kind} yet`]], value));
    select.dispatchEvent(new Event("input", { bubbles: true }));
    return select;
  });
  shown.append(select);
  return {
    node: labelled(title(name), select, schema.description, shown),
    read: () => select.value || undefined,
  };
}

function choiceField(name, schema, branches, value) {
  const fallback = schema.default ?? null;
  const allowed = branches.flatMap((branch) =>
    branch.type === "boolean" ? [false, true] : (branch.enum ?? [branch.const]),
  );
  const values = [...new Set([fallback, ...allowed])];
  const words = new Map([
    [null, "not set"],
    [true, "yes"],
    [false, "no"],
  ]);
  const choices = values.map((each) => [String(each), words.get(each) ?? String(each)]);
  const select = selectOf(choices, String(value ?? fallback));
  return {
    node: labelled(title(name), select, schema.description),
    read: () => (select.selectedIndex > 0 ? values[select.selectedIndex] : undefined),
  };
}

function textField(name, schema, branches, value, required) {
  const placeholder = written(schema.default);
  const given = written(value) === placeholder ? "" : written(value);
  const hint = branches.some((branch) => branch.type === "array") && "a list, with commas";
  const about = { value: given, placeholder: placeholder || hint, required, spellcheck: "false" };
  const input = h("input", about);
  return {
    node: labelled(title(name), input, schema.description),
    read: () => (input.value.trim() ? parsed(input.value.trim(), branches) : undefined),
  };
}

function written(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  const isPlain = value.every((item) => typeof item !== "object" && !String(item).includes(","));
  return isPlain ? value.join(", ") : JSON.stringify(value);
}

/** Text as the value that the schema asks for. What fits nothing goes as it is, to be refused. */
function parsed(text, branches) {
  if (branches.some((branch) => branch.const === text || branch.enum?.includes(text))) return text;
  const takesNumber = branches.some((branch) => ["integer", "number"].includes(branch.type));
  if (takesNumber && NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
  const list = branches.find((branch) => branch.type === "array");
  if (!list) return text;
  try {
    if (text.startsWith("[")) return JSON.parse(text);
  } catch {
    // A name may begin with a bracket.
  }
  const items = text.split(",").map((item) => item.trim());
  return items.filter(Boolean).map((item, place) => {
    const schema = list.prefixItems?.[place] ?? list.items ?? {};
    return parsed(item, schema.anyOf ?? [schema]);
  });
}
