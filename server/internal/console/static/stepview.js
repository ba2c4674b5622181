// Shows one step: in a line, and in full.

import { h } from "./dom.js";
import { clip } from "./format.js";
import { isObject } from "./json.js";
import { partsView } from "./step/parts.js";
import { commandOf, shellLines } from "./step/shell.js";
import { chatView, isChat, proseView, shown } from "./step/text.js";
import { imageView, resultView, valueView } from "./step/value.js";
import { callOf, isPaid } from "./steps.js";
import { reward } from "./widgets.js";

export { valueView };

/** board, which may be missing, can name a move better than its JSON does. */
export function stepLine(step, board) {
  const warning = warningOf(step);
  return [
    h("span", { class: "step-number" }, { fault: "!", fork: "↳", truncate: "■" }[step.kind] ?? step.number),
    h("span", { class: "step-title" }, clip(titleOf(step, board), 200)),
    warning && h("span", { class: "badge warning" }, clip(warning, 40)),
    step.kind === "fault" && h("span", { class: "badge fault" }, "fault"),
    isPaid(step) && reward(step.reward),
  ];
}

function warningOf({ observation, metadata }) {
  if (typeof observation?.error?.error_type === "string") return observation.error.error_type;
  const exitCode = observation?.exit_code ?? observation?.result?.data?.exit_code ?? metadata.exit_code;
  if (exitCode) return `exit ${JSON.stringify(exitCode)}`;
  return Array.isArray(metadata.ignored_options) && `ignored: ${metadata.ignored_options.join(", ")}`;
}

export function titleOf(step, board) {
  const { kind, request, seed } = step;
  if (kind === "reset") return seed ? `reset with seed ${seed}` : "reset";
  if (kind === "fork") return seed ? `forked with seed ${seed}` : "forked";
  if (kind === "truncate") return "truncated by the trainer";
  if (request === undefined) return "no action";
  const call = callOf(step);
  if (call) return commandOf(call) === undefined ? `${call.name}(${argumentsOf(call.arguments)})` : `$ ${commandOf(call)}`;
  if (typeof request?.code === "string") return request.code;
  return board?.nameOf(request ?? {}) ?? argumentsOf(request);
}

const argumentsOf = (value) =>
  isObject(value) ? Object.entries(value).map(([name, item]) => `${name}=${JSON.stringify(item)}`).join(", ") : JSON.stringify(value);

/** Shows the task that a reset gave, as a chat if it is one. It returns nothing if there was none. */
export const taskView = ({ metadata: { messages, prompt } }) => (isChat(messages) ? chatView(messages) : typeof prompt === "string" && proseView(prompt));

export function stepDetail(step) {
  const { metadata } = step;
  const task = step.kind === "reset" && taskView(step);
  const parts = isObject(metadata.reward_components) && partsView(step);
  const frame = typeof metadata.frame === "string" && metadata.frame.startsWith("iVBORw0KGgo") && imageView("image/png", metadata.frame);
  const drawn = [task && ["prompt", isChat(metadata.messages) && "messages"], parts && ["reward_components", "reward_weights"], frame && "frame"].flat();
  const call = callOf(step);
  return h("div", { class: "step-detail" },
    step.error && h("div", { class: "notice" },
      h("strong", {}, `Fault: ${step.error.reason ?? step.error.code}`),
      h("p", { class: "prose" }, shown(step.error.message)),
      h("p", {}, "The infrastructure failed, not the policy. The episode is over, and has no reward.")),
    step.kind === "fork" && h("p", { class: "muted" }, "The steps up to here are a copy of another episode's."),
    step.isAbridged && h("p", { class: "muted" }, "The rest of this step was too large to keep across the reload."),
    section("Reward parts", parts),
    section("Task", task, "task"),
    frame,
    call ? callSections(call) : part(step.kind === "reset" || step.kind === "truncate" ? "Options" : "Action", step.request, { isAction: true }),
    !(call?.result || call?.error) && part("Observation", step.observation),
    part("Metadata", Object.fromEntries(Object.entries(metadata).filter(([name]) => !drawn.includes(name)))));
}

function callSections(call) {
  if (commandOf(call) !== undefined) {
    const { command, cmd, ...others } = call.arguments;
    return [h("div", { class: "terminal" }, shellLines(call)), part("Other arguments", others)];
  }
  return [
    section(["Call of ", h("code", {}, call.name)], isEmpty(call.arguments) ? h("p", { class: "muted" }, "No arguments") : valueView(call.arguments, { isAction: true })),
    call.error ? part("The tool's error", call.error.message) : section("Result", call.result && resultView(call.result)),
  ];
}

const isEmpty = (value) => value === undefined || (isObject(value) && Object.keys(value).length === 0);

const section = (title, view, kind) => view && h("section", { class: kind }, h("h3", {}, title), view);

const part = (title, value, options) => !isEmpty(value) && section(title, valueView(value, options));
