// A sorted, paged table whose state is in the URL: sort, offset, the chosen row in at, and in before the point
// of the run at which it was opened, so that newer episodes don't move its pages.

import { getFigures } from "./api.js";
import { onArrows } from "./arrows.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { errorSlot, table } from "./widgets.js";

export const pageSize = 25;

/** The changes to a query that lead to the start of a list, with the newest episodes. */
export const fromTheTop = { offset: null, at: null, before: null };

/** Links that look like radio buttons, and set one member of the query. options are pairs of a value, which is "" for the default, and a label. */
export const switcher = (address, label, name, options, alsoChanges) =>
  h("nav", { class: "choices", "aria-label": label }, options.map(([value, text]) =>
    h("a", { href: address.with({ ...alsoChanges, [name]: value }), "data-key": `${name}=${value}`, "aria-current": (address.query[name] ?? "") === value && "true" }, text)));

/** Offers to look at only the end of a run, if it is long enough for that to matter. */
export function rangeSwitcher(address, episodes) {
  const sizes = [1000, 10_000].filter((size) => address.query.last || episodes > size);
  return sizes.length > 0 && switcher(address, "Range", "last", [["", "All time"], ...sizes.map((size) => [String(size), `Latest ${count(size)}`])], fromTheTop);
}

/** Says what a result leaves out that no filter shows. */
export const coverageNote = (address, { has_older: hasOlder }) => [
  hasOlder && !address.query.last && h("p", { class: "muted" }, "This covers the latest 1,000,000 episodes, which is the most that the server sums up."),
  address.query.before && h("p", { class: "muted" }, `This is the run up to episode #${address.query.before - 1}. `, h("a", { href: address.with(fromTheTop) }, "Include newer episodes")),
];

/**
 * Keeps a page up to date with its query. It gets route, with the members of the query that are in names, and passes the result to draw.
 * That returns the list: {items, total, rowOf, ifEmpty}. Each row must have one link, which ↑ and ↓ go to. columns are [heading, class, sort key].
 * Resolves with the elements for an error and for the list, which gets id, once the first result is drawn.
 */
export async function listing(address, { id, route, env, names, columns, defaultSort, draw }) {
  const [error, attempt] = errorSlot();
  const element = h("div", { id, class: "listing stack" });
  let shown = null;
  let latest = null;

  async function load(landOn) {
    latest?.abort();
    const mine = (latest = new AbortController());
    const asked = Object.fromEntries([...names, "offset", "before"].map((name) => [name, address.query[name]]));
    element.ariaBusy = true;
    const result = await getFigures(route, { ...asked, sort: address.query.sort || defaultSort, env: env.name, limit: pageSize }, AbortSignal.any([mine.signal, address.signal])).catch((failure) => failure);
    if (mine !== latest || address.signal.aborted) return;
    const focused = document.activeElement.dataset.key;
    await attempt(() => {
      if (result instanceof Error) throw result;
      show(result);
    });
    element.ariaBusy = null;
    if (result instanceof Error) shown = null;
    else if (landOn !== undefined && shown.items.length > 0) choose(shown.items.at(landOn).id);
    else if (focused) document.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
    else focusChosen();
  }

  function show(result) {
    const { items, total, rowOf, ifEmpty } = draw(result);
    const offset = Number(address.query.offset ?? 0);
    const before = address.query.before ?? String(result.newest + 1);
    const pageAt = (start) => ({ offset: start > 0 ? start : null, at: null, before });
    shown = { items, before, previous: offset > 0 && pageAt(Math.min(offset, total) - pageSize), next: offset + pageSize < total && pageAt(offset + pageSize) };
    const pageLink = (label, changes) => h("a", { class: "button", href: changes && address.with(changes), "data-key": label }, label);
    fill(element,
      items.length > 0 ? table(columns.map(([heading, kind, key]) => [key ? sortLink(heading, key) : heading, kind]), items.map(rowOf)) : ifEmpty,
      (shown.previous || shown.next) && h("nav", { class: "pager", "aria-label": "Pages" },
        h("span", { class: "muted" }, items.length > 0 && `${count(offset + 1)} to ${count(offset + items.length)} of ${count(total)}`),
        pageLink("Previous", shown.previous), pageLink("Next", shown.next)));
    for (const [i, row] of rows().entries()) row.querySelector("a").addEventListener("click", () => mark(items[i].id));
    highlight();
  }

  function sortLink(heading, key) {
    const direction = { [key]: "rising", [`-${key}`]: "falling" }[address.query.sort ?? defaultSort];
    const sort = direction === "falling" ? key : `-${key}`;
    return h("a", { class: `sort ${direction ?? ""}`, href: address.with({ sort, offset: null, at: null }), "data-key": `sort=${key}`, title: direction && `sorted, ${direction}` }, heading);
  }

  const rows = () => [...element.querySelectorAll("tbody tr")];
  const chosen = () => shown?.items.findIndex(({ id }) => String(id) === address.query.at) ?? -1;
  const highlight = () => rows().forEach((row, i) => (row.ariaCurrent = i === chosen() || null));
  const focusChosen = () => rows()[chosen()]?.querySelector("a").focus();

  function mark(id) {
    address.note({ at: String(id), before: shown.before });
    highlight();
  }

  function choose(id) {
    mark(id);
    focusChosen();
  }

  let landOn; // the end of the next page to choose, after a key has turned to it
  onArrows(address.signal, (by) => {
    if (!shown || element.ariaBusy || landOn !== undefined) return;
    const item = shown.items[chosen() < 0 ? 0 : chosen() + by];
    const turn = by > 0 ? shown.next : shown.previous;
    if (item) return choose(item.id);
    if (!turn) return;
    landOn = by > 0 ? 0 : -1;
    address.go(turn);
  });
  address.onChange = () => {
    load(landOn);
    landOn = undefined;
  };
  address.onShown = focusChosen;
  await load();
  return [error, element];
}
