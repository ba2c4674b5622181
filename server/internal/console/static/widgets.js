// The small pieces that all views share.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, hint && h("small", { id: `${control.id}-hint` }, hint));
}

/** options are values, or pairs of a value and its label. */
export const select = (attributes, options) =>
  h("select", attributes, options.map((option) => [option].flat()).map(([value, label = value]) => h("option", { value }, label)));

export const card = (title, ...children) => h("section", { class: "card" }, title && h("header", {}, [title].flat().map(headingOf)), children);

const headingOf = (part) => (typeof part === "string" ? h("h2", {}, part) : part);

export const notice = (message) => h("p", { class: "notice", role: "alert" }, message);

export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

export const stats = (...pairs) => h("dl", { class: "stats" }, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** Shows a reward. One that is missing is never shown as 0. */
export function reward(value) {
  if (JSON.isRawJSON(value)) return reward(Number(value.rawJSON)); // a huge one, which came with no decimal point
  if (value === null) return h("span", { class: "reward none", title: "no reward" }, "none");
  return h("span", { class: `reward ${value > 0 ? "gain" : value < 0 ? "loss" : "zero"}`, title: String(value) }, value > 0 && "+", number(value));
}

/** Shows how an episode stands. A stored one that is unfinished may have been left, so only others are said to be playing. */
export function standing({ status, end_reason: endReason, truncated }, unfinished = "unfinished") {
  const label = { new: "not started", unfinished, finished: endReason }[status] || status;
  return h("span", { class: `badge ${status}` }, label, truncated && " (truncated)");
}

/** A row of radio buttons, of which the one named chosen is checked. */
export function choices(label, names, chosen, choose) {
  const group = `choices-${++fields}`;
  return h("div", { class: "choices", role: "radiogroup", "aria-label": label },
    names.map((name) => h("label", {}, h("input", { type: "radio", name: group, value: name, checked: name === chosen, onchange: () => choose(name) }), name)));
}

/** columns are [heading, class] and rows are lists of cells. */
export const table = (columns, rows) =>
  h("div", { class: "table" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, kind]) => h("th", { scope: "col", class: kind }, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { class: columns[i][1] }, cell)))))));

/** Returns a place for an error, and a function that runs work and shows its error there. */
export function errorSlot() {
  const slot = h("div", { class: "slot" });
  async function attempt(work) {
    try {
      await work();
      fill(slot);
    } catch (error) {
      if (slot.textContent !== error.message) fill(slot, notice(error.message));
    }
  }
  return [slot, attempt];
}
