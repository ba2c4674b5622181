// A plot over time, or over any other axis that labelOf can name. Positions are percentages, so it fits any width with no redrawing.

import { h, svg } from "./dom.js";
import { moment, number } from "./format.js";

/**
 * line and dots are lists of {time, value}. faults have only a time: they are marked on a rail
 * of their own, since no place on the scale would be true. Dots and faults may have a title and an href.
 */
export function chart({ label, from, to, line = [], dots = [], faults = [], area = false, labelOf = moment }) {
  const values = [...line, ...dots].map(({ value }) => value);
  const ticks = ticksFor(Math.min(0, ...values), Math.max(0, ...values));
  const x = (time) => (to > from ? (100 * (time - from)) / (to - from) : 50);
  const y = (value) => (100 * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
  const points = line.map(({ time, value }) => `${x(time)},${y(value)}`).join(" ");
  const crowded = dots.length > 200;
  const linked = ({ href, title }, mark) => svg("a", { href, tabindex: -1 }, svg("title", {}, title), mark);

  return h("div", { class: "chart", role: "img", "aria-label": label },
    svg("svg", { class: "plot" },
      ticks.map((tick) => [
        svg("line", { class: tick === 0 ? "axis" : "grid", x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
        svg("text", { class: "tick", x: -10, y: `${y(tick)}%` }, number(tick)),
      ]),
      dots.map((dot) => linked(dot, svg("circle", { class: crowded ? "dot faint" : "dot", cx: `${x(dot.time)}%`, cy: `${y(dot.value)}%`, r: crowded ? 2.5 : 3.5 }))),
      line.length === 1 && dots.length === 0 && svg("circle", { class: "dot", cx: `${x(line[0].time)}%`, cy: `${y(line[0].value)}%`, r: 3.5 }),
      line.length > 1 && svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        area && svg("polygon", { class: "area", points: `${x(line[0].time)},${y(0)} ${points} ${x(line.at(-1).time)},${y(0)}` }),
        svg("polyline", { class: "line", points }))),
    faults.length > 0 && svg("svg", { class: "rail" },
      svg("text", { class: "tick", x: -10, y: "50%" }, "faults"),
      faults.map((fault) => linked(fault, svg("line", { class: "fault-mark", x1: `${x(fault.time)}%`, x2: `${x(fault.time)}%`, y2: "100%" })))),
    axisLabels(from, to, labelOf));
}

export const axisLabels = (from, to, labelOf) => h("div", { class: "times" }, [from, (from + to) / 2, to].map((time) => h("span", {}, labelOf(time))));

/** Returns a few round numbers, the first and last of which enclose low and high. */
function ticksFor(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const last = high === low ? 4 : Math.ceil(high / step);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}
