// JSON in which no integer is rounded. One that a double can't hold stays as its digits.

export const isSupported = "rawJSON" in JSON;

export const parse = (text) =>
  JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value);

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

/** Parses what the user typed, and names the field in the error. */
export function parseField(name, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}

/** Indents a value, but keeps on one line whatever fits there. */
export function pretty(value, indent = "") {
  const flat = JSON.stringify(value);
  const isList = Array.isArray(value);
  if (flat.length <= 56 || !(isList || isObject(value))) return flat;
  if (isList && value.every((item) => typeof item === "number")) return `[${value.join(", ")}]`;
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(([name, item]) => inner + (isList ? "" : `${JSON.stringify(name)}: `) + pretty(item, inner));
  return `${isList ? "[" : "{"}\n${lines.join(",\n")}\n${indent}${isList ? "]" : "}"}`;
}
