// An environment's stored episodes: the plot, the filters and the list.

import { get } from "../api.js";
import { fill, form, h } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { rewardPlot } from "../rewardplot.js";
import { card, choices, empty, errorSlot, field, reward, select, standing, table } from "../widgets.js";
import { heading } from "./heading.js";

const plotted = 1000;
const pageSize = 25;
const maxRequests = 10; // for one click, as a rare match could take hundreds
const columns = [["Episode"], ["Started"], ["Ending"], ["Steps", "numeric"], ["Reward", "numeric"], ["Seed", "numeric wide-only"]];

const filters = new Map(); // by environment, so that they outlast a look at an episode

export function episodesView(env) {
  if (!env.hasStore) {
    return h("div", { class: "page" }, heading(env, "episodes"),
      card(null, empty("This server records no episodes", "Start it with ", h("code", {}, "--store episodes.db"), " to plot rewards, look through episodes and fork them.")));
  }
  const [error, attempt] = errorSlot();
  const plot = h("div", { id: "plot", class: "stack" });
  const range = h("div", {});
  const list = h("div", { id: "episodes" }, h("p", { class: "muted" }, "Searching…"));
  const reasons = h("datalist", { id: "end-reasons" });
  const more = h("button", { hidden: true, onclick: () => attempt(showMore) }, "Show older");
  const bound = (name) => h("input", { name, type: "number", step: "any", placeholder: "any" });
  const filterForm = form({ id: "filters", class: "card toolbar", "aria-label": "Filters" }, () => attempt(refresh),
    field("Status", select({ name: "status" }, [["", "any"], "finished", "unfinished", "fault"])),
    field("End reason", h("input", { name: "end_reason", list: reasons.id, placeholder: "any", autocomplete: "off" })),
    field("Reward from", bound("min_reward")),
    field("Reward up to", bound("max_reward")),
    h("button", { class: "primary" }, "Show"),
    reasons);
  for (const [name, value] of Object.entries(filters.get(env.name) ?? {})) filterForm.elements[name].value = value;
  let latest = null;

  async function refresh() {
    filters.set(env.name, Object.fromEntries(new FormData(filterForm)));
    const mine = (latest = { query: { env: env.name, ...filters.get(env.name) }, episodes: [], shown: pageSize });
    await search(mine, plotted);
    if (mine !== latest) return;
    const newest = [...mine.episodes];
    const plotRange = (name) => attempt(async () => {
      const episodes = name === "All time" ? await sample(mine.query) : newest;
      if (mine === latest) fill(plot, rewardPlot(episodes), episodes !== newest && h("p", { class: "muted" }, `These figures are of an even sample of ${plural(episodes.length, "episode")}.`));
    });
    fill(range, mine.before !== null && choices("Range", [`Latest ${count(newest.length)}`, "All time"], plotRange));
    fill(plot, rewardPlot(newest));
    fill(reasons, [...new Set(newest.map((episode) => episode.end_reason))].filter(Boolean).map((value) => h("option", { value })));
    drawList();
  }

  async function showMore() {
    const mine = latest;
    mine.shown = Math.min(mine.shown, mine.episodes.length) + pageSize;
    await search(mine, mine.shown);
    if (mine === latest) drawList();
  }

  function drawList() {
    const { episodes, shown, before } = latest;
    more.hidden = before === null && shown >= episodes.length;
    fill(list, episodes.length > 0 ? table(columns, episodes.slice(0, shown).map(rowOf))
      : empty("No episodes match", before === null ? "Play one, or loosen the filters." : "Only the newest have been searched so far."));
  }

  attempt(refresh);
  return h("div", { class: "page" }, heading(env, "episodes"), filterForm, error, card(["Reward over time", range], plot), card("Episodes", list, more));
}

/** Adds older matches to found until it has enough. Its before is null once there are no more. */
async function search(found, wanted) {
  for (let i = 0; i < maxRequests && found.before !== null && found.episodes.length < wanted; i++) {
    const { before } = found;
    const page = await get("episodes", { ...found.query, before, limit: plotted - (found.episodes.length % plotted) });
    if (found.before !== before) return; // a second click got there first
    found.episodes.push(...page.episodes);
    found.before = page.next_before;
  }
}

// The stride is prime, so that it can't fall into step with a trainer that takes environments or tasks in turn.
async function sample(query) {
  const [newest] = (await get("episodes", { limit: 1 })).episodes;
  let stride = Math.max(2, Math.ceil((newest?.id ?? 0) / plotted));
  while (!isPrime(stride)) stride++;
  return (await get("episodes", { ...query, stride, limit: plotted })).episodes;
}

function isPrime(n) {
  for (let divisor = 2; divisor * divisor <= n; divisor++) if (n % divisor === 0) return false;
  return true;
}

const rowOf = (episode) => [
  [h("a", { href: `#/episodes/${episode.env}/${episode.id}` }, `#${episode.id}`), episode.parent > 0 && h("span", { class: "muted" }, ` fork of #${episode.parent}`)],
  moment(episode.started),
  standing(episode),
  count(episode.steps),
  reward(episode.total_reward),
  h("code", { class: "muted" }, episode.seed),
];
