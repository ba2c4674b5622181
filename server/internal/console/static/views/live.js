// The open sessions, and how fast steps are served.

import { getSoon } from "../api.js";
import { chart } from "../chart.js";
import { fill, h } from "../dom.js";
import { count, duration, moment, number, plural } from "../format.js";
import { parse } from "../json.js";
import { card, empty, errorSlot, reward, standing, stats, table } from "../widgets.js";

const interval = 1000;
const kept = 120 * interval;
const pageSize = 50;
const envColumns = [["Environment"], ["Sessions", "numeric"], ["Steps/s", "numeric"]];
const sessionColumns = [["Episode", "wide-only"], ["Environment"], ["Status"], ["Steps", "numeric"], ["Reward", "numeric"], ["Idle", "numeric"]];

const sum = (numbers) => [...numbers].reduce((a, b) => a + b, 0);
const rate = (perSecond) => (perSecond >= 100 ? count(perSecond) : number(Math.round(perSecond * 10) / 10));

/** Polls until signal aborts. */
export function liveView(signal) {
  const [error, report] = errorSlot();
  const figures = h("div", { id: "figures" });
  const plot = h("div", { class: "stretch" });
  const byEnv = h("div", {});
  const list = h("div", { id: "sessions" });
  const position = h("span", { class: "muted" });
  const turn = (label, by) => h("button", { hidden: true, onclick: () => before && attempt(() => update(Math.max(0, offset + by))) }, label);
  const [previous, next] = [turn("Previous", -pageSize), turn("Next", pageSize)];
  let offset = 0;
  let before = null;
  let history = [];
  let rates = new Map();
  let shownAt = null;

  const attempt = (work) => report(() => work().then(() => body.classList.remove("stale"), markStale));

  // Figures that can't be renewed stay, but are marked as old.
  function markStale({ message }) {
    body.classList.add("stale");
    figures.querySelector("dd")?.replaceChildren("unknown");
    [before, history, rates] = [null, [], new Map()]; // no rate or line may span the gap
    throw new Error(shownAt ? `${message} These figures are from ${moment(shownAt)}. Trying again…` : `${message} Trying again…`);
  }

  async function measure() {
    const now = { totals: stepTotals(await getSoon("metrics")), time: Date.now() };
    if (before) {
      rates = new Map([...now.totals].map(([env, total]) => [env, (1000 * (total - (before.totals.get(env) ?? 0))) / (now.time - before.time)]));
      if ([...rates.values()].some((value) => value < 0)) rates.clear(); // the server has restarted, or another replica answered
      else history = [...history.filter(({ time }) => time >= now.time - kept), { time: now.time, value: sum(rates.values()) }];
    }
    before = now;
  }

  async function update(wanted) {
    offset = wanted;
    const page = parse(await getSoon(`sessions?offset=${offset}&limit=${pageSize}`));
    if (wanted !== offset || !before) return;
    if (page.sessions.length === 0 && offset > 0) return update(0);
    shownAt = before.time;
    const from = Math.min(history[0]?.time ?? before.time, before.time - kept / 4);
    fill(plot, chart({ label: "Steps per second over time", from, to: before.time, line: history, area: true }));
    fill(figures, stats(
      ["Steps per second", history.length > 0 ? rate(history.at(-1).value) : "…"],
      ["Open sessions", [count(page.active_sessions), h("small", {}, ` of ${count(page.max_sessions)}`)]],
      ["Steps served", count(sum(before.totals.values()))]));
    fill(byEnv, table(envColumns, Object.entries(page.by_env).map(([env, open]) => [env, count(open), rate(rates.get(env) ?? 0)])));
    fill(list, page.sessions.length > 0 ? table(sessionColumns, page.sessions.map(rowOf)) : empty("No open sessions", "They show here as trainers and agents connect."));
    previous.hidden = offset === 0;
    next.hidden = page.next_offset === null;
    position.textContent = page.active_sessions > pageSize ? `${count(offset + 1)} to ${count(offset + page.sessions.length)} of ${count(page.active_sessions)}` : plural(page.active_sessions, "session");
  }

  const body = h("div", { class: "stack" },
    h("div", { class: "columns lopsided" }, card(null, figures, plot), card(null, byEnv)),
    card(["Sessions", h("div", { class: "pager" }, position, previous, next)], list));

  (async () => {
    while (!signal.aborted) {
      if (!document.hidden) await attempt(() => measure().then(() => update(offset)));
      await new Promise((resolve) => setTimeout(resolve, interval));
    }
  })();

  return [error, body];
}

/** Reads each environment's count of steps from Prometheus's text format. */
function stepTotals(metrics) {
  const totals = new Map();
  for (const [, env, value] of metrics.matchAll(/^gymd_steps_total\{.*?\benv="([^"]*)".*\} (\S+)/gm)) {
    totals.set(env, (totals.get(env) ?? 0) + Number(value));
  }
  return totals;
}

const rowOf = (session) => [
  h("code", { class: "muted" }, session.episode_id),
  session.env,
  standing(session, "playing"),
  count(session.steps),
  reward(session.total_reward),
  duration(session.idle_s),
];
