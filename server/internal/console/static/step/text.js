// Others' text, as prose, code or a chat. It is only ever split and styled: every character that shows is theirs.

import { h } from "../dom.js";
import { count } from "../format.js";
import { isObject } from "../json.js";

const maxShown = 100_000; // characters; more would stall the page
const maxColoured = 20_000;

export const shown = (text) => (text.length > maxShown ? `${text.slice(0, maxShown)}\n… and ${count(text.length - maxShown)} more characters` : text);

/** Whether a string of this name, in an action, holds a program or a file. */
export const holdsCode = (name) => /^(code|script|program|sql|patch|diff|content|file_text)$/.test(name);

const keywords = "and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield None True False";
const pythonTokens = new RegExp([
  /(?<comment>#.*|^```.*)/,
  /(?<string>"""[^]*?(?:"""|$(?![^]))|'''[^]*?(?:'''|$(?![^]))|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
  new RegExp(`(?<keyword>\\b(?:${keywords.replaceAll(" ", "|")})\\b)`),
  /(?<number>\b\d[\w.]*)/,
  /\w+|[^]/,
].map(({ source }) => source).join("|"), "gm");

function coloured(code) {
  const runs = [];
  for (const { 0: text, groups } of code.matchAll(pythonTokens)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    if (kind) runs.push(h("span", { class: `token-${kind}` }, text));
    else if (typeof runs.at(-1) === "string") runs[runs.length - 1] += text;
    else runs.push(text);
  }
  return runs;
}

/** Shows code with its lines numbered. Only Python is coloured. */
export function codeView(text, { isPython = false } = {}) {
  const code = shown(text);
  const numbers = code.replace(/\n$/, "").split("\n").map((_, i) => i + 1).join("\n");
  return h("pre", { class: "source", "data-lines": numbers }, h("code", {}, isPython && code.length <= maxColoured ? coloured(code) : code));
}

/** Shows text in which code may stand in fences. Text that opens as a Python program does is all code. */
export function proseView(text) {
  const pieces = shown(text).split(/(^```[^]*?^```$)/m);
  if (pieces.length === 1 && /^\s*(from [\w.]+ import |import [\w.]+$|def \w+\(|class \w+[(:])/m.exec(text)?.index === 0) return codeView(text, { isPython: true });
  return h("div", { class: "passage" }, pieces.map((piece, i) =>
    i % 2 === 1 ? codeView(piece, { isPython: piece.startsWith("```py") }) : piece.trim() !== "" && h("p", { class: "prose" }, piece.replace(/^\n+|\n+$/g, ""))));
}

export const isChat = (value) =>
  Array.isArray(value) && value.length > 0 &&
  value.every((turn) => isObject(turn) && Object.keys(turn).length === 2 && typeof turn.role === "string" && typeof turn.content === "string");

export const chatView = (turns) =>
  h("ol", { class: "chat" }, turns.map(({ role, content }) => h("li", { "data-role": role }, h("span", { class: "role" }, role), proseView(content))));
