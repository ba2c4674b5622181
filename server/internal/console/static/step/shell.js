// Commands and their output, as a terminal shows them.

import { h } from "../dom.js";
import { isObject } from "../json.js";
import { shown } from "./text.js";

const shellTools = ["bash", "shell", "container.exec"];

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Returns the command line of a call of a shell, and undefined for any other call. */
export function commandOf(call) {
  if (!shellTools.includes(call?.name) || !isObject(call.arguments)) return undefined;
  const command = call.arguments.command ?? call.arguments.cmd;
  if (typeof command === "string") return command;
  return Array.isArray(command) && command.every((word) => typeof word === "string") ? command.map(quoted).join(" ") : undefined;
}

// Colours are dropped. What moves the cursor is not obeyed, so that no output can hide another.
const plain = (output) => shown(output).replace(/\x1b\[[\d;]*m/g, "").replace(/\r\n?/g, "\n").replace(/\n$/, "");

/** Returns what the policy read of a call. */
function outputOf({ result, error }) {
  if (error) return h("div", { class: "failure" }, plain(String(error.message)));
  const text = typeof result?.data === "string" ? result.data : [result?.content].flat().map((item) => item?.text ?? "").join("\n");
  return text !== "" && h("div", {}, plain(text));
}

export const promptLine = (command) => h("div", { class: "command" }, shown(command));

/** Returns the lines of a terminal for one call of a shell. */
export const shellLines = (call) => [promptLine(commandOf(call)), outputOf(call)];
