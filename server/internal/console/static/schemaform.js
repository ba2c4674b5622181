// Makes fields from a JSON Schema. The server judges the values, as it does a model's.

import { h } from "./dom.js";
import { isObject, parse, parseField } from "./json.js";
import { alternatives, exampleOf } from "./schema.js";
import { holdsCode } from "./step/text.js";
import { textBox } from "./textbox.js";
import { field, select } from "./widgets.js";

/** Returns {element, read}. read gives the object, less the optional fields that are empty. */
export function schemaForm(root, drafts, omit = []) {
  const [shape = {}] = alternatives(root, root);
  const required = new Set(shape.required);
  const inputs = Object.entries(shape.properties ?? {})
    .filter(([name]) => !omit.includes(name))
    .map(([name, property]) => ({ name, hint: hintFor(alternatives(property, root)), ...inputFor(name, property, root) }));
  for (const { control } of inputs) drafts.bind(control);
  const fieldOf = ({ name, hint, control, kind }) => field([h("code", {}, name), h("span", { class: "muted" }, kind)], control, hint);
  const needed = inputs.filter(({ name }) => required.has(name));
  const optional = inputs.filter(({ name }) => !required.has(name));
  const isGiven = ({ name, control, kind }) => control.value !== "" || (kind === "string" && required.has(name));
  return {
    element: h("div", { class: "stack" },
      needed.map(fieldOf),
      optional.length > 0 && h("details", { open: needed.length === 0 || optional.some(isGiven) },
        h("summary", {}, "Optional fields"), h("div", { class: "stack" }, optional.map(fieldOf)))),
    read: () => Object.fromEntries(inputs.filter(isGiven).map(({ name, control, decode }) => [name, decode(control.value)])),
  };
}

/** Gives digits as a number, however many they are, and other text as it is, for the server to refuse. */
export const numberOrText = (text) => (/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(text.trim()) ? JSON.rawJSON(text.trim()) : text);

function inputFor(name, property, root) {
  const shapes = alternatives(property, root);
  const choicesIn = (shape) => shape.enum ?? (shape.type === "boolean" ? [true, false] : null);
  if (shapes.length > 0 && shapes.every(choicesIn)) {
    const options = new Map(shapes.flatMap(choicesIn).map((value) => [JSON.stringify(value), typeof value === "string" ? value : JSON.stringify(value)]));
    return { kind: "choice", control: select({ name }, [["", "Choose…"], ...options]), decode: parse };
  }
  const types = [...new Set(shapes.map(({ type }) => type))];
  const kind = types.length === 1 ? types[0] : undefined;
  switch (kind) {
    case "string":
      return { kind, control: textBox({ name }, { isCode: holdsCode(name) }), decode: (text) => text };
    case "integer":
    case "number":
      return { kind, control: h("input", { name, autocomplete: "off" }), decode: numberOrText };
    case "array":
    case "object":
      return { kind: `JSON ${kind}`, control: textBox({ name, rows: 2, placeholder: JSON.stringify(exampleOf(property, root)) }, { isCode: true }), decode: (text) => parseField(name, text) };
    default:
      return { kind: types.every(Boolean) ? types.join(" or ") : "JSON or text", control: textBox({ name }, { isCode: false }), decode: (text) => valueOrText(text, types) };
  }
}

/** Reads text as JSON if that gives one of the types, where undefined stands for any. So [1, 2] can be an interval. */
function valueOrText(text, types) {
  try {
    const value = parseField("", text);
    const names = JSON.isRawJSON(value) ? ["number", "integer"] : [Array.isArray(value) ? "array" : isObject(value) ? "object" : typeof value];
    return types.some((type) => type === undefined || (value !== null && names.includes(type))) ? value : text;
  } catch {
    return text;
  }
}

function hintFor([{ description, minimum, maximum, default: fallback } = {}]) {
  const facts = [["at least", minimum], ["at most", maximum], ["by default", fallback]].filter(([, value]) => value != null);
  return [description, facts.map(([words, value]) => `${words} ${JSON.stringify(value)}`).join(", ")].filter(Boolean).join(" · ");
}
