// A step has one shape, whether it was just played or comes from the store:
// {kind, number, request, observation, metadata, reward, done, error, seed}.
// kind is reset, step, fork, truncate or fault. reward is null if there was none.

import { isObject, parse } from "./json.js";

export function stepOfReply(kind, request, { type, data }) {
  if (type === "error") return { kind: "fault", request, metadata: {}, reward: null, done: true, error: data };
  const { metadata, ...observation } = data.observation;
  return { kind, request, observation, metadata, reward: data.reward, done: data.done, seed: kind === "reset" && JSON.stringify(metadata.seed) };
}

export function stepOfEntry(entry) {
  const read = (text) => (text ? parse(text) : undefined);
  return {
    kind: entry.kind,
    number: entry.step,
    request: read(entry.request),
    observation: read(entry.observation),
    metadata: read(entry.metadata) ?? {},
    reward: entry.has_reward ? entry.reward : null,
    done: entry.done,
    error: read(entry.error),
    seed: entry.seed,
  };
}

/** Returns a step's call of a tool as {name, arguments, result, error}, or undefined if it is another kind of step. */
export function callOf({ kind, request, observation }) {
  if (kind === "reset" || typeof request?.tool_name !== "string") return undefined;
  return { name: request.tool_name, arguments: objectIn(request.arguments ?? {}), result: observation?.result, error: observation?.error };
}

// Arguments may come as a string that holds their object, as models' APIs give them.
function objectIn(value) {
  try {
    return typeof value === "string" && isObject(parse(value)) ? parse(value) : value;
  } catch {
    return value;
  }
}

/** Whether a step's reward is in the episode's total. */
export const isPaid = ({ kind }) => kind === "step" || kind === "truncate";

/** Sums an episode up in the terms of /episodes. */
export function summaryOf(steps) {
  const last = steps.at(-1);
  const faulted = last?.kind === "fault";
  return {
    status: !last ? "new" : faulted ? "fault" : last.done ? "finished" : "unfinished",
    steps: last?.number ?? 0,
    total_reward: faulted ? null : steps.reduce((sum, step) => sum + (isPaid(step) ? step.reward ?? 0 : 0), 0),
    end_reason: last?.done && !faulted ? last.metadata.end_reason : "",
  };
}
