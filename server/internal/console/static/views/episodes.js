// An environment's stored episodes: the filters, the plots and the list. One reply has the figures and the list, so they agree.

import { getFigures } from "../api.js";
import { fill, form, h } from "../dom.js";
import { count, moment } from "../format.js";
import { coverageNote, fromTheTop, listing, rangeSwitcher, switcher } from "../listing.js";
import { endingsPlot, partsPlot, rewardPlot } from "../runplots.js";
import { card, empty, field, notice, reward, select, standing } from "../widgets.js";

const route = "episodes/overview";
const filterNames = ["status", "end_reason", "end_reason_contains", "min_reward", "max_reward"];
const plotNames = [...filterNames, "last", "axis"];
const columns = [["Episode", "", "id"], ["Started", "wide-only"], ["Ending"], ["Steps", "numeric", "steps"], ["Reward", "numeric", "reward"], ["Seed", "numeric wide-only"]];

export async function episodesView(env, address) {
  const filters = filterForm(address);
  const switches = h("div", { class: "switches" });
  const plot = h("div", { id: "plot", class: "stack" });
  const endings = h("div", { id: "endings", class: "stack" });
  const parts = h("div", { id: "parts", class: "stack" });
  const breakdown = h("div", { class: "breakdown" }, card("Endings", endings), card("Reward parts", parts));
  let partsAsked = null;

  function draw(overview) {
    const { query } = address;
    const byTime = query.axis === "time";
    filters.show(Object.keys(overview.end_reasons));
    fill(switches, rangeSwitcher(address, overview.count), switcher(address, "Axis", "axis", [["", "By episode"], ["time", "By time"]]));
    fill(plot, rewardPlot(env, overview, byTime), coverageNote(address, overview));
    fill(endings, endingsPlot(overview, byTime, (only) => address.with({ ...fromTheTop, status: null, end_reason: null, end_reason_contains: null, ...only })));
    breakdown.hidden = overview.count === 0;
    drawParts(overview, byTime);
    return { items: overview.episodes, total: overview.count, rowOf, ifEmpty: empty("No episodes match", "Play one, or loosen the filters.") };
  }

  // The parts take a reading of every step, so they come later, and only when the episodes have changed.
  async function drawParts({ newest, finished }, byTime) {
    const query = { ...Object.fromEntries(plotNames.map((name) => [name, address.query[name]])), env: env.name, before: newest + 1, parts: true, limit: 1 };
    const key = JSON.stringify([query, finished]);
    if (key === partsAsked?.key) return;
    partsAsked?.stop.abort();
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, address.signal]);
    partsAsked = { key, stop };
    fill(parts, h("p", { class: "muted" }, "Reading the steps…"));
    try {
      fill(parts, partsPlot(await getFigures(route, query, signal), byTime));
    } catch (error) {
      if (signal.aborted) return;
      partsAsked = null;
      fill(parts, notice(error.message));
    }
  }

  filters.show([]);
  const [error, list] = await listing(address, { id: "episodes", route, env, names: plotNames, columns, defaultSort: "-id", draw });
  return [filters.element, error, h("div", { class: "stack results" }, card(["Reward over the run", switches], plot), breakdown, card("Episodes", list))];
}

/** Returns {element, show}. show sets the fields from the query, and takes end reasons to suggest. */
function filterForm(address) {
  const suggestions = h("datalist", { id: "end-reasons" });
  const bound = (name) => h("input", { name, type: "number", step: "any", placeholder: "any" });
  const reason = h("input", { name: "end_reason", list: suggestions.id, placeholder: "any", autocomplete: "off" });
  const match = select({ name: "match", "aria-label": "How the end reason matches" }, [["end_reason_contains", "contains"], ["end_reason", "is"]]);
  const clear = h("a", { class: "button", "data-key": "clear" }, "Clear");
  const none = { ...fromTheTop, ...Object.fromEntries(filterNames.map((name) => [name, null])) };
  const element = form({ id: "filters", class: "card toolbar", "aria-label": "Filters" }, submit,
    field("Status", select({ name: "status" }, [["", "any"], "finished", "unfinished", "fault"])),
    h("div", { class: "reason-filter" }, field("End reason", match), reason),
    field("Reward from", bound("min_reward")),
    field("Reward up to", bound("max_reward")),
    h("button", { class: "primary" }, "Show"),
    clear,
    suggestions);
  reason.ariaLabel = "End reason";
  const plain = ["status", "min_reward", "max_reward"].map((name) => element.elements[name]);

  function submit() {
    const valueOf = (control) => (control.type === "number" && control.value ? control.valueAsNumber : control.value); // .5 is no JSON
    address.go({ ...none, ...Object.fromEntries(plain.map((control) => [control.name, valueOf(control)])), [match.value]: reason.value.trim() });
  }

  function show(reasons) {
    const { query } = address;
    for (const control of plain) control.value = query[control.name] ?? "";
    match.value = query.end_reason ? "end_reason" : "end_reason_contains";
    reason.value = query[match.value] ?? "";
    clear.href = address.with(none);
    clear.hidden = !filterNames.some((name) => query[name]);
    fill(suggestions, reasons.slice(0, 50).map((value) => h("option", { value })));
  }

  return { element, show };
}

const rowOf = (episode) => [
  [h("a", { href: `#/episodes/${episode.env}/${episode.id}` }, `#${episode.id}`), episode.parent > 0 && h("span", { class: "muted" }, ` fork of #${episode.parent}`)],
  moment(episode.started),
  standing(episode),
  count(episode.steps),
  reward(episode.total_reward),
  h("code", { class: "muted" }, episode.seed),
];
