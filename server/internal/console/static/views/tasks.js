// An environment's episodes, grouped by task or seed.

import { hrefOf } from "../address.js";
import { fill, h } from "../dom.js";
import { count, percent } from "../format.js";
import { markLabels, marksOf, spreadOf, strip } from "../groupfigures.js";
import { coverageNote, listing, rangeSwitcher, switcher } from "../listing.js";
import { card, empty, reward, stats } from "../widgets.js";

const columns = [["Task or seed", "task", "id"], ["Marks"], ["Latest rollouts", "wide-only"], ["Rollouts", "numeric wide-only", "rollouts"], ["Mean", "numeric", "mean"], ["Spread", "numeric", "spread"]];

export async function tasksView(env, address) {
  const range = h("div", { class: "switches" });
  const summary = h("div", { id: "signal", class: "stack" });
  const filter = h("div", { class: "switches" });

  function draw(table) {
    const { marks } = table;
    const share = (groups) => [count(groups), " ", table.count > 0 && h("small", {}, percent(groups / table.count))];
    const flat = marks.all_pass + marks.all_fail + marks.all_equal;
    const unmarked = table.count - flat - marks.mixed;
    fill(range, rangeSwitcher(address, table.episodes));
    fill(summary,
      stats(["Groups", count(table.count)], ["Rewards differ", share(marks.mixed)], ["Teach nothing", share(flat)], ["Too early to say", share(unmarked)], ["With faults", share(marks.faults)]),
      table.count > 0 && h("div", { class: "meter", "aria-hidden": "true" }, [...Object.keys(markLabels), "unmarked"].map((mark) => segment(mark, marks[mark] ?? unmarked))),
      h("p", { class: "muted" }, "A group teaches nothing if all its rollouts earn the same, since none then has an advantage. Faults and unfinished rollouts are in no mean."),
      coverageNote(address, table));
    const options = Object.entries({ ...markLabels, faults: "with faults" }).filter(([mark]) => marks[mark] > 0 || mark === address.query.mark);
    fill(filter, switcher(address, "Mark", "mark", [["", "any"], ...options.map(([mark, label]) => [mark, [h("i", { class: `key ${mark}` }), `${label} ${count(marks[mark])}`]])], { offset: null, at: null }));
    const scale = Math.max(...table.groups.flatMap(({ min, max }) => [-min, max]));
    return { items: table.groups, total: table.matches, rowOf: (group) => rowOf(group, scale), ifEmpty: empty("No groups", table.count > 0 ? "None has this mark." : "Episodes of the same task or seed show here as one group.") };
  }

  const rowOf = (group, scale) => [
    h("a", { href: hrefOf(`#/tasks/${env.name}/${group.id}`, { last: address.query.last, before: address.query.before }), title: group.title }, group.title || "A task with no prompt"),
    marksOf(group), strip(group, scale), count(group.count), reward(group.mean), spreadOf(group),
  ];

  const [error, list] = await listing(address, { id: "tasks", route: "episodes/tasks", env, names: ["last", "mark"], columns, defaultSort: "id", draw });
  return [error, h("div", { class: "stack results" }, card(["What there is to learn from", range], summary), card(["Groups", filter], list))];
}

function segment(mark, groups) {
  const element = h("i", { class: mark, hidden: groups === 0, title: `${markLabels[mark] ?? "too early to say"}: ${count(groups)}` });
  element.style.flexGrow = groups;
  return element;
}
