// The plots of a reply of /episodes/overview: the total reward, the endings, and the reward's parts.

import { axisLabels, chart } from "./chart.js";
import { h, svg } from "./dom.js";
import { clip, count, moment, number, percent, plural } from "./format.js";
import { empty, reward, stats } from "./widgets.js";

const maxReasons = 6; // the style sheet has a colour for each
const maxParts = 12;

const axisOf = ({ from, to }, byTime) => ({ from, to, labelOf: byTime ? moment : (n) => (Number.isInteger(n) || n > 10) && count(n) });

/** Has a point in the middle of each bucket that has a value. */
const lineOf = (buckets, valueOf) => buckets.filter((bucket) => valueOf(bucket) != null).map((bucket) => ({ time: (bucket.from + bucket.to) / 2, value: valueOf(bucket) }));

/** Only finished episodes have a place on the scale: a fault has no reward, and others have only a part of theirs. */
export function rewardPlot(env, overview, byTime) {
  const marks = overview.dots.map(({ id, at, total_reward: total }) => ({
    time: at, value: total, title: `Episode ${id}: ${total === null ? "fault" : number(total)}`, href: `#/episodes/${env.name}/${id}`,
  }));
  const dots = marks.filter(({ value }) => value !== null);
  const faults = marks.filter(({ value }) => value === null);
  const line = lineOf(overview.buckets, (bucket) => bucket.mean);
  const sampled = (drawn, all) => drawn < all && ` (a sample of ${count(drawn)})`;
  return [
    stats(["Mean reward", reward(overview.mean)], ["Finished", count(overview.finished)], ["Faults", count(overview.faults)], ["Unfinished", count(overview.unfinished)]),
    marks.length === 0 ? empty("Nothing to plot", "An episode shows here once it has ended.") : [
      chart({ label: `Total reward of ${plural(overview.finished, "finished episode")}`, ...axisOf(overview, byTime), dots, line, faults }),
      h("p", { class: "legend" },
        h("span", { class: "key-dot" }, "an episode's total", sampled(dots.length, overview.finished)),
        line.length > 1 && h("span", { class: "key-line" }, "mean of all finished episodes near it"),
        faults.length > 0 && h("span", { class: "key-fault" }, "a fault, which has no reward", sampled(faults.length, overview.faults))),
    ],
  ];
}

/** Stacks the shares of each ending. hrefOf takes the filter for one ending. */
export function endingsPlot(overview, byTime, hrefOf) {
  const reasons = Object.keys(overview.end_reasons).sort((a, b) => overview.end_reasons[b] - overview.end_reasons[a]);
  const countOf = (names) => (bucket) => names.reduce((sum, name) => sum + (Object.hasOwn(bucket.end_reasons, name) ? bucket.end_reasons[name] : 0), 0);
  const endings = [
    ...reasons.slice(0, maxReasons).map((name, i) => ({ name: clip(name, 40) || "no reason", kind: `reason-${i}`, countIn: countOf([name]), only: name && { end_reason: name } })),
    { name: plural(reasons.length - maxReasons, "other reason"), kind: "reason-other", countIn: countOf(reasons.slice(maxReasons)) },
    { name: "unfinished", kind: "reason-unfinished", countIn: (bucket) => bucket.unfinished, only: { status: "unfinished" } },
    { name: "fault", kind: "reason-fault", countIn: (bucket) => bucket.faults, only: { status: "fault" } },
  ].filter(({ countIn }) => countIn(overview) > 0);

  const { from, to, labelOf } = axisOf(overview, byTime);
  const barsOf = (bucket) => {
    let top = 1;
    return endings.filter(({ countIn }) => countIn(bucket) > 0).map(({ name, kind, countIn }) => {
      const share = countIn(bucket) / bucket.count;
      top -= share;
      return svg("rect", { class: `bar ${kind}`, x: inPercent((bucket.from - from) / (to - from)), width: inPercent((bucket.to - bucket.from) / (to - from)), y: inPercent(top), height: inPercent(share) },
        svg("title", {}, `${name}: ${count(countIn(bucket))} of ${count(bucket.count)}`));
    });
  };
  return [
    h("div", { class: "chart small", role: "img", "aria-label": "The share of each ending over the run" },
      svg("svg", { class: "plot" }, [0, 0.5, 1].map((share) => svg("text", { class: "tick", x: -10, y: inPercent(1 - share) }, percent(share))), overview.buckets.map(barsOf)),
      axisLabels(from, to, labelOf)),
    h("ul", { class: "shares" }, endings.map(({ name, kind, countIn, only }) =>
      h("li", { class: kind }, h(only ? "a" : "span", { href: only ? hrefOf(only) : null }, name), " ", h("span", { class: "muted" }, `${count(countIn(overview))} · ${percent(countIn(overview) / overview.count)}`)))),
  ];
}

const inPercent = (share) => `${100 * share}%`;

/** Gives each part a scale of its own. It is drawn before its weight, in the colour of what it does to the reward. */
export function partsPlot(overview, byTime) {
  const own = (object, name) => (Object.hasOwn(object ?? {}, name) ? object[name] : undefined);
  const names = Object.keys(overview.parts ?? {}).sort();
  if (names.length === 0) return empty("No named parts", "No finished episode has ", h("code", {}, "reward_components"), " in its metadata.");
  return [
    h("div", { class: "multiples" }, names.slice(0, maxParts).map((name) => {
      const [mean, weight] = [overview.parts[name], own(overview.weights, name)];
      return h("figure", { class: weight < 0 ? "penalty" : null },
        h("figcaption", {}, h("strong", {}, clip(name, 60)), " ",
          h("span", { class: "muted" }, number(mean), weight !== undefined && [` × ${number(weight)} = `, reward(mean * weight)])),
        chart({ label: `The mean of ${name} over the run`, ...axisOf(overview, byTime), line: lineOf(overview.buckets, (bucket) => own(bucket.parts, name)), area: true }));
    })),
    h("p", { class: "muted footnote" }, "Each is a mean over the finished episodes, drawn before its weight. A weight that changed among them is left out.", names.length > maxParts && ` ${plural(names.length - maxParts, "more part")} not shown.`),
  ];
}
