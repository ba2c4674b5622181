// JSON in which no number is rounded. One that a double can't hold stays as its digits.

export const isSupported = "rawJSON" in JSON;

const parseKeeping = (text, keeps) =>
  JSON.parse(text, (_, value, { source }) => (typeof value === "number" && keeps(value, source) ? JSON.rawJSON(source) : value));

const digitsOf = (number) => number.replace(/e.*/i, "").replace(/\D/g, "").replace(/^0+|0+$/g, "");

const isRounded = (value, source) =>
  /^-?\d+$/.test(source) ? !Number.isSafeInteger(value) : source !== String(value) && digitsOf(source) !== digitsOf(String(value));

export const parse = (text) => parseKeeping(text, isRounded);

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

/** Parses what the user typed, with each number as it was written, and names the field in the error. */
export function parseField(name, text) {
  try {
    return parseKeeping(text, () => true);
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
