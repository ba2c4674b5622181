// Makes fields from a JSON Schema. The server judges the values, as it does a model's.

import { h } from "./dom.js";
import { parse, parseField } from "./json.js";
import { field, select } from "./widgets.js";

/** Returns {element, read}. read gives the object, less the optional fields that are empty. */
export function schemaForm(schema, omit = []) {
  const required = new Set(schema.required);
  const inputs = Object.entries(schema.properties ?? {})
    .filter(([name]) => !omit.includes(name))
    .map(([name, property]) => ({ name, property, ...inputFor(name, property) }));
  const fieldOf = ({ name, property, control, kind }) =>
    field([h("code", {}, name), h("span", { class: "muted" }, kind)], control, hintFor(property));
  const needed = inputs.filter(({ name }) => required.has(name));
  const optional = inputs.filter(({ name }) => !required.has(name));
  const isGiven = ({ name, control, kind }) => control.value !== "" || (kind === "string" && required.has(name));
  return {
    element: h("div", { class: "stack" },
      needed.map(fieldOf),
      optional.length > 0 && h("details", { open: needed.length === 0 }, h("summary", {}, "Optional fields"), h("div", { class: "stack" }, optional.map(fieldOf)))),
    read: () => Object.fromEntries(inputs.filter(isGiven).map(({ name, control, decode }) => [name, decode(control.value)])),
  };
}

/** A box for several lines. Ctrl+Enter submits its form, and so does Enter unless it holds code. */
export function textBox(attributes, { isCode }) {
  const onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && (event.ctrlKey || event.metaKey || !(isCode || event.shiftKey))) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  };
  return h("textarea", { class: isCode && "code", rows: isCode ? 6 : 1, spellcheck: "false", autocapitalize: "off", ...attributes, onkeydown });
}

/** Gives digits as a number, however many they are, and other text as it is, for the server to refuse. */
export const numberOrText = (text) => (/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(text.trim()) ? JSON.rawJSON(text.trim()) : text);

function inputFor(name, property) {
  const types = (property.anyOf ?? [property]).flatMap((option) => option.type ?? "any").filter((type) => type !== "null");
  const kind = types.length === 1 ? types[0] : "any";
  const values = property.enum ?? (kind === "boolean" ? [true, false] : null);
  if (values) {
    const options = values.map((value) => [JSON.stringify(value), typeof value === "string" ? value : JSON.stringify(value)]);
    return { kind: "choice", control: select({ name }, [["", "Choose…"], ...options]), decode: parse };
  }
  switch (kind) {
    case "string":
      return { kind, control: textBox({ name }, { isCode: name === "code" }), decode: (text) => text };
    case "integer":
    case "number":
      return { kind, control: h("input", { name, autocomplete: "off" }), decode: numberOrText };
    case "array":
    case "object":
      return { kind: `JSON ${kind}`, control: textBox({ name, rows: 2, placeholder: JSON.stringify(exampleOf(property)) }, { isCode: true }), decode: (text) => parseField(name, text) };
    default:
      return { kind: "JSON or text", control: textBox({ name }, { isCode: false }), decode: valueOrText };
  }
}

function valueOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}

function hintFor({ description, minimum, maximum }) {
  const bounds = [["at least", minimum], ["at most", maximum]].filter(([, bound]) => bound !== undefined);
  return [description, bounds.map(([words, bound]) => `${words} ${JSON.stringify(bound)}`).join(", ")].filter(Boolean).join(" · ");
}

/** Returns a value in the shape of a schema, for the user to fill in. */
export function exampleOf(schema = {}) {
  if (schema.enum) return schema.enum[0];
  switch ([schema.type].flat().find((type) => type !== "null")) {
    case "object":
      return Object.fromEntries((schema.required ?? []).map((name) => [name, exampleOf(schema.properties?.[name])]));
    case "array":
      return [exampleOf(schema.items)];
    case "integer":
    case "number":
      return schema.minimum ?? 0;
    case "boolean":
      return false;
    default:
      return "";
  }
}
