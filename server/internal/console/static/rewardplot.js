// Total reward over time.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { empty, reward, stats } from "./widgets.js";

const meanOf = (dots) => dots.reduce((sum, { value }) => sum + value, 0) / dots.length;

/** Only finished episodes have a place on the scale: a fault has no reward, and others have only a part of theirs. */
export function rewardPlot(episodes) {
  const marksOf = (status) => episodes.filter((episode) => episode.status === status).map(markOf).sort((a, b) => a.time - b.time);
  const dots = marksOf("finished");
  const faults = marksOf("fault");
  const times = [...dots, ...faults].map(({ time }) => time);
  const span = Math.max(2, Math.round(dots.length / 12));
  const line = dots.slice(span - 1).map(({ time }, i) => ({ time, value: meanOf(dots.slice(i, i + span)) }));
  return [
    stats(
      ["Mean reward", reward(dots.length > 0 ? meanOf(dots) : null)],
      ["Finished", count(dots.length)],
      ["Faults", count(faults.length)],
      ["Unfinished", count(episodes.length - times.length)]),
    times.length === 0 ? empty("Nothing to plot", "An episode shows here once it has ended.") : [
      chart({ label: `Total reward of ${dots.length} finished episodes over time`, from: Math.min(...times), to: Math.max(...times), dots, line, faults }),
      h("p", { class: "legend" },
        h("span", { class: "key-dot" }, "an episode's total"),
        line.length > 1 && h("span", { class: "key-line" }, `mean of the last ${span}`),
        faults.length > 0 && h("span", { class: "key-fault" }, "a fault, which has no reward")),
    ],
  ];
}

const markOf = ({ id, env, started, total_reward: total }) => ({
  time: Date.parse(started),
  value: total,
  title: `Episode ${id}: ${total === null ? "fault" : number(total)}`,
  href: `#/episodes/${env}/${id}`,
});
