// The parts of a step's reward.

import { h } from "../dom.js";
import { number } from "../format.js";
import { isObject, pretty } from "../json.js";
import { reward } from "../widgets.js";

const isNone = (amount) => Math.abs(amount) < 1e-9;
const sum = (amounts) => amounts.reduce((a, b) => a + b, 0);

/**
 * Returns a step's parts as {name, value, weight, isNested}. A step that gives no weights has only weights of 1 if its parts
 * add up to its reward. Otherwise weight is undefined, since such a part could as well be a penalty.
 */
export function partsOf({ metadata: { reward_components: values, reward_weights: given }, reward: paid }) {
  const names = Object.keys(values).sort();
  const parts = names.map((name) => ({ name, value: values[name], isNested: names.some((outer) => name.startsWith(`${outer}.`)) }));
  const addsUp = isNone(sum(parts.filter(({ isNested }) => !isNested).map(({ value }) => (typeof value === "number" ? value : NaN))) - (paid ?? NaN));
  const weightOf = ({ name, isNested }) => (isObject(given) ? given[name] : addsUp && !isNested ? 1 : undefined);
  return parts.map((part) => ({ ...part, weight: typeof part.value === "number" && typeof weightOf(part) === "number" ? weightOf(part) : undefined }));
}

/** Shows what each part paid. Only that has a colour, and never a value before its weight. */
export function partsView(step) {
  const parts = partsOf(step);
  const outer = parts.filter(({ isNested }) => !isNested);
  const rest = step.reward - sum(outer.map(({ value, weight }) => value * weight)); // NaN unless all have weights
  const row = (name, factors, paid, isNested) => h("div", { class: isNested && "nested" }, h("dt", {}, name), h("dd", { class: "muted" }, factors), h("dd", {}, paid));
  return h("dl", { class: "scores" },
    parts.map(({ name, value, weight, isNested }) => weight === undefined
      ? row(name, "before any weight", typeof value === "number" ? number(value) : pretty(value), isNested)
      : row(name, weight !== 1 && `${number(value)} × ${number(weight)}`, reward(value * weight), isNested)),
    !Number.isNaN(rest) && !isNone(rest) && row(h("i", {}, "the rest"), "unnamed, gated or discounted", reward(rest)));
}
