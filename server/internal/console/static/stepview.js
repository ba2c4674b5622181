// Shows one step: in a line, and in full.

import { h } from "./dom.js";
import { clip, count } from "./format.js";
import { isObject, pretty } from "./json.js";
import { isPaid } from "./steps.js";
import { reward } from "./widgets.js";

const maxShown = 100_000; // characters; more would stall the page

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
  if (observation?.exit_code) return `exit ${JSON.stringify(observation.exit_code)}`;
  return Array.isArray(metadata.ignored_options) && `ignored: ${metadata.ignored_options.join(", ")}`;
}

function titleOf({ kind, request, seed }, board) {
  if (kind === "reset") return seed ? `reset with seed ${seed}` : "reset";
  if (kind === "fork") return seed ? `forked with seed ${seed}` : "forked";
  if (kind === "truncate") return "truncated by the trainer";
  if (request === undefined) return "no action";
  if (typeof request?.tool_name === "string") return `${request.tool_name}(${argumentsOf(request.arguments ?? {})})`;
  if (typeof request?.code === "string") return request.code;
  return board?.nameOf(request ?? {}) ?? argumentsOf(request);
}

const argumentsOf = (value) =>
  isObject(value) ? Object.entries(value).map(([name, item]) => `${name}=${JSON.stringify(item)}`).join(", ") : JSON.stringify(value);

export function stepDetail(step) {
  const { reward_components: parts, reward_signals: signals, ...metadata } = step.metadata;
  return h("div", { class: "step-detail" },
    step.error && h("div", { class: "notice" },
      h("strong", {}, `Fault: ${step.error.reason ?? step.error.code}`),
      h("p", { class: "prose" }, shown(step.error.message)),
      h("p", {}, "The infrastructure failed, not the policy. The episode is over, and has no reward.")),
    step.kind === "fork" && h("p", { class: "muted" }, "The steps up to here are a copy of another episode's."),
    scores("Reward parts", parts),
    scores("Reward signals", signals),
    part(step.kind === "reset" || step.kind === "truncate" ? "Options" : "Action", step.request),
    imagesOf(step),
    outcomeOf(step.observation),
    part("Metadata", isPNG(metadata.frame) ? { ...metadata, frame: "the image above" } : metadata));
}

const isPNG = (base64) => typeof base64 === "string" && base64.startsWith("iVBORw0KGgo");

/** Returns the frame that a reset asked for, and any PNG in a tool's result. */
function imagesOf({ metadata, observation }) {
  const content = [observation?.result?.content].flat().filter((item) => item?.type === "image");
  const images = content.length > 0 ? content.map((item) => item.data) : [metadata.frame];
  return images.filter(isPNG).map((data) => h("img", { class: "frame", alt: "The step's image", src: `data:image/png;base64,${data}` }));
}

function outcomeOf(observation) {
  if (!isObject(observation) || Object.keys(observation).sort().join() !== "error,result,tool_name") return part("Observation", observation);
  const { result, error } = observation;
  return error ? part("The tool's error", error.message) : part("Result", result?.data ?? result);
}

const scores = (title, values) =>
  isObject(values)
    ? h("section", {}, h("h3", {}, title), h("dl", { class: "scores" },
      Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, typeof value === "number" ? reward(value) : pretty(value))))))
    : part(title, values);

function part(title, value) {
  const isEmpty = value === undefined || (isObject(value) && Object.keys(value).length === 0);
  return !isEmpty && h("section", {}, h("h3", {}, title), valueView(value));
}

/** Shows an object member by member, so that its strings read as text and not as JSON. */
export function valueView(value) {
  if (!isObject(value)) return h("pre", {}, textOf(value));
  return h("dl", { class: "members" }, Object.entries(value).map(([name, item]) => [h("dt", {}, name), h("dd", {}, textOf(item))]));
}

const textOf = (value) => shown(typeof value === "string" && value !== "" ? value : pretty(value));

const shown = (text) => (text.length > maxShown ? `${text.slice(0, maxShown)}\n… and ${count(text.length - maxShown)} more characters` : text);
