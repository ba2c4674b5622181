// Rollouts side by side, from where they diverge. One row at a time is open.

import { clamp } from "./arrows.js";
import { boardFor } from "./boards/boards.js";
import { differenceIn, rowsOf } from "./divergence.js";
import { fill, h } from "./dom.js";
import { count, plural } from "./format.js";
import { stepDetail, stepLine } from "./stepview.js";
import { reward, standing } from "./widgets.js";

const rowsAtOnce = 100;

/**
 * Resolves with {element, move}. rollouts are StoredEpisodes. The row numbered wanted is open at first, or else the first that
 * differs, and onOpen hears of each that the user opens. attempt runs what may fail.
 */
export async function comparison(env, rollouts, { wanted, onOpen, attempt }) {
  let rows = rowsOf(rollouts);
  const hasMore = () => rollouts.some((rollout) => rollout.hasMore);
  async function loadUntil(isEnough) {
    while (hasMore() && !isEnough()) {
      await Promise.all(rollouts.filter((rollout) => rollout.hasMore).map((rollout) => rollout.loadMore()));
      rows = rowsOf(rollouts);
    }
  }
  await loadUntil(() => rows.some(differenceIn) && !(wanted >= rows.length));

  const parting = rows.findIndex(differenceIn);
  const boards = rollouts.map(() => boardFor(env, null));
  let opened = Number.isInteger(wanted) ? clamp(wanted, rows.length) : Math.max(parting, 0);
  let first = Math.min(Math.max(parting, 0), opened);
  let end = opened + rowsAtOnce;
  const grid = h("div", { id: "comparison", class: "comparison" });
  grid.style.setProperty("--rollouts", rollouts.length);

  function draw() {
    const band = (label, onclick) => h("button", { class: "band", onclick: () => attempt(onclick) }, label);
    fill(grid,
      h("div", { class: "row heads" }, rollouts.map(({ summary }) => h("div", {},
        h("a", { href: `#/episodes/${env.name}/${summary.id}` }, `#${summary.id}`), standing(summary), h("span", { class: "muted" }, plural(summary.steps, "step")), reward(summary.total_reward)))),
      first > 0 && band(`Show what they share: the reset${first > 1 ? ` and ${plural(first - 1, "step")}` : ""}`, () => extend(0, end)),
      rows.slice(first, end).map((row, i) => [first + i === parting && h("p", { class: "parting" }, partingOf(row, parting)), rowView(row, first + i)]),
      (end < rows.length || hasMore()) && band("Show later steps", () => extend(first, end + rowsAtOnce)),
      parting < 0 && rollouts.length > 1 && h("p", { class: "parting same" }, "These rollouts are the same from start to end."));
  }

  function rowView(row, n) {
    const isOpen = n === opened;
    return h("div", { class: n < parting ? "row shared" : "row", "aria-current": isOpen && "step" }, row.map((step, i) => {
      if (!step) return h("div", { class: "over" });
      const { steps } = rollouts[i];
      if (isOpen) boards[i]?.draw(steps.slice(0, steps.indexOf(step) + 1).filter(({ kind }) => kind !== "truncate"));
      return h("div", {},
        h("button", { class: "step", "aria-expanded": String(isOpen), onclick: () => attempt(() => open(n, i)) }, stepLine(step, boards[i])),
        isOpen && h("div", { class: "opened" }, boards[i]?.element, stepDetail(step)));
    }));
  }

  async function extend(from, to) {
    await loadUntil(() => rows.length >= to);
    [first, end] = [from, to];
    draw();
  }

  async function open(n, column = 0) {
    await loadUntil(() => n < rows.length);
    opened = clamp(n, rows.length);
    [first, end] = [Math.min(first, opened), Math.max(end, opened + 1)];
    draw();
    onOpen(opened);
    const row = grid.querySelector("[aria-current]");
    (row.children[column].querySelector("button") ?? row.querySelector("button")).focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  }

  draw();
  return { element: h("div", { class: "table" }, grid), move: (by) => attempt(() => open(opened + by)) };
}

function partingOf(row, n) {
  if (n === 0) return "They differ from the reset on.";
  const where = `They diverge at step ${count(row.find(Boolean).number)}`;
  return {
    length: `${where}, which not all of them reach.`,
    action: `${where}, with different actions.`,
    result: `${where}, where the same action has different results.`,
    reward: `${where}, where the same action and result earn different rewards.`,
  }[differenceIn(row)];
}
