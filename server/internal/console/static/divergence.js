// Finds where rollouts part ways.

import { isObject } from "./json.js";

// The order of an object's members means nothing.
const canonical = (value) => JSON.stringify(value, (_, item) => (isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item));

// What may differ between steps, in the order of cause and effect. A reset's options are no action: they may hold only another id or seed.
const aspects = [
  ["action", (step) => (step.kind === "reset" ? "" : [step.kind === "truncate", step.request])],
  ["result", (step) => [step.observation, step.error?.reason, step.done]],
  ["reward", (step) => step.reward],
];

/** Names the first thing in which the steps of a row differ: length, action, result or reward. It is undefined if they are the same. */
export function differenceIn(row) {
  if (row.includes(undefined)) return "length";
  return aspects.find(([, of]) => new Set(row.map((step) => canonical(of(step)))).size > 1)?.[0];
}

/** Puts each rollout's nth step in the nth row. Being forked is no step. A row has undefined for a rollout that was over. */
export function rowsOf(rollouts) {
  const own = rollouts.map(({ steps }) => steps.filter(({ kind }) => kind !== "fork"));
  const known = Math.min(...own.map((steps, i) => (rollouts[i].hasMore ? steps.length : Infinity)), Math.max(...own.map((steps) => steps.length)));
  return Array.from({ length: known }, (_, n) => own.map((steps) => steps[n]));
}
