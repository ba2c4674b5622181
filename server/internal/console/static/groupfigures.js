// How a group of /episodes/tasks is shown, in the table and on its own page.

import { h } from "./dom.js";
import { number, plural } from "./format.js";

export const markLabels = { mixed: "mixed", all_pass: "all pass", all_fail: "all fail", all_equal: "all equal" };

/** Marks a group that teaches nothing, and one with faults. */
export const marksOf = ({ mark, faults, unfinished }) => h("span", { class: "marks" },
  mark.startsWith("all_") && h("span", { class: `badge ${mark}`, title: "All finished rollouts have the same total, so none has an advantage." }, markLabels[mark]), " ",
  faults > 0 && h("span", { class: "badge fault" }, plural(faults, "fault")), " ",
  unfinished > 0 && h("span", { class: "badge unfinished" }, `${unfinished} unfinished`));

export const spreadOf = ({ spread }) => h("span", { class: spread ? null : "muted" }, spread === null ? "none" : number(spread));

/** A square for each rollout, in the colour of its total, and the stronger the further that is from 0, up to scale. */
export function strip({ rollouts }, scale) {
  return h("span", { class: "strip", "aria-hidden": "true" }, rollouts.map(({ id, status, total_reward: total }) => {
    const isFinished = status === "finished";
    const square = h("i", { class: isFinished ? ["loss", "zero", "gain"][Math.sign(total) + 1] : status, title: `#${id}: ${isFinished ? number(total) : status}` });
    if (isFinished && total !== 0) square.style.opacity = 0.3 + (0.7 * Math.abs(total)) / scale;
    return square;
  }));
}
