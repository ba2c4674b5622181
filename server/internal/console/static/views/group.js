// The rollouts of one task or seed. The query has the ids of those that are compared in show, and the open row in row.

import { hrefOf } from "../address.js";
import { getFigures } from "../api.js";
import { onArrows } from "../arrows.js";
import { comparison } from "../comparison.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { marksOf, spreadOf } from "../groupfigures.js";
import { taskView } from "../stepview.js";
import { StoredEpisode } from "../stored.js";
import { card, empty, errorSlot, reward, stats } from "../widgets.js";

const maxCompared = 4;

export async function groupView(env, address, id) {
  const { last, before } = address.query;
  const [group] = (await getFigures("episodes/tasks", { env: env.name, of: id, last, before })).groups;
  if (!group) throw new Error(`The task of episode ${id} has no rollouts in this part of the run.`);
  const [error, attempt] = errorSlot();
  const sideBySide = h("div", {});
  const task = h("div", { id: "group-task", class: "slot" });
  const fetched = new Map();
  let compared = address.query.show?.split(",").slice(0, maxCompared).map(Number).filter(Boolean) ?? contrasting(group.rollouts);
  let current = null;

  const boxes = group.rollouts.map((rollout) => h("input", { type: "checkbox", value: rollout.id, onchange: () => toggle(rollout.id) }));
  const noteRow = (row) => address.note({ show: compared.join(",") || "none", row });

  function toggle(rollout) {
    compared = compared.includes(rollout) ? compared.filter((each) => each !== rollout) : [...compared, rollout].slice(-maxCompared);
    noteRow(null);
    attempt(compare);
  }

  async function compare() {
    const mine = compared;
    for (const box of boxes) box.checked = mine.includes(Number(box.value));
    const rollouts = await Promise.all(mine.map(async (each) => fetched.get(each) ?? fetched.set(each, await StoredEpisode.open(env, each)).get(each)));
    const made = rollouts.length > 0 ? await comparison(env, rollouts, { wanted: Number.parseInt(address.query.row), onOpen: noteRow, attempt }) : null;
    if (mine !== compared) return;
    current = made;
    const prompt = !task.firstChild && rollouts.map(({ steps }) => taskView(steps[0])).find(Boolean);
    if (prompt) fill(task, h("details", {}, h("summary", {}, "The whole task"), prompt));
    fill(sideBySide, made?.element ?? empty("Nothing to compare", "Choose some rollouts above."));
  }

  await attempt(compare);
  onArrows(address.signal, (by) => current?.move(by));
  if (address.query.row) address.onShown = () => sideBySide.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  return [
    card([h("h2", { class: "group-title" }, group.title), marksOf(group)],
      task,
      h("div", { id: "group" }, stats(["Rollouts", count(group.count)], ["Mean reward", reward(group.mean)], ["Spread", spreadOf(group)], ["Lowest", reward(group.min)], ["Highest", reward(group.max)])),
      h("div", { class: "rollouts", role: "group", "aria-label": "Rollouts to compare" }, group.rollouts.map((rollout, i) =>
        h("label", {}, boxes[i], h("span", { class: "muted" }, `#${rollout.id}`), " ", rollout.status === "finished" ? reward(rollout.total_reward) : h("span", { class: `badge ${rollout.status}` }, rollout.status)))),
      h("p", { class: "muted footnote" }, `Choose up to ${maxCompared} to compare.`, group.rollouts.length < group.count && ` These are the latest ${count(group.rollouts.length)}.`,
        (last || before) && [" They are from a part of the run. ", h("a", { href: hrefOf(address.path) }, "Show all")])),
    error,
    card("Side by side", sideBySide),
  ];
}

/** Picks the best rollout and the worst. If that is not two, it adds a fault, or else the latest others. */
function contrasting(rollouts) {
  const latestFirst = rollouts.toReversed();
  const ranked = latestFirst.filter(({ status }) => status === "finished").sort((a, b) => b.total_reward - a.total_reward);
  const worst = ranked.find(({ total_reward: total }) => total === ranked.at(-1).total_reward);
  const picked = new Set([ranked[0], worst].filter(Boolean));
  const fault = latestFirst.find(({ status }) => status === "fault");
  for (const rollout of [fault, ...ranked, ...latestFirst]) if (rollout && picked.size < 2) picked.add(rollout);
  return [...picked].map(({ id }) => id);
}
