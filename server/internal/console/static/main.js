// Shows the page that the URL's fragment names: #/live, #/play/ENV, #/episodes/ENV[/ID] or #/tasks/ENV[/ID].
// A query may follow, which is the page's own: see address.js. A view gives what stands below the page's heading.

import { Address } from "./address.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { describe } from "./environment.js";
import { isSupported } from "./json.js";
import { episodeView } from "./views/episode.js";
import { episodesView } from "./views/episodes.js";
import { groupView } from "./views/group.js";
import { liveView } from "./views/live.js";
import { playView } from "./views/play.js";
import { tasksView } from "./views/tasks.js";
import { card, empty, notice } from "./widgets.js";

const main = document.querySelector("main");
const navigation = document.getElementById("navigation");
let visit = null;
let address = null;

// The views of stored episodes, each as a list and for one of its items.
const storedViews = new Map([["episodes", [episodesView, episodeView]], ["tasks", [tasksView, groupView]]]);

async function route() {
  visit?.abort();
  const isFirst = visit === null;
  const { signal } = (visit = new AbortController());
  address = new Address(signal);
  main.ariaBusy = true;
  let page;
  try {
    if (!isSupported) throw new Error("This browser would round large integers such as seeds, since it lacks JSON.rawJSON. Use a newer one.");
    page = await pageFor(address);
  } catch (error) {
    page = h("div", { class: "page" }, notice(error.message), h("div", {}, h("button", { onclick: route }, "Try again")));
  }
  if (signal.aborted) return;
  main.ariaBusy = null;
  fill(main, page);
  scrollTo(0, 0);
  if (!isFirst) (main.querySelector(".board[tabindex]:not(.idle)") ?? main).focus({ preventScroll: true });
  address.onShown?.();
}

async function pageFor(address) {
  const { signal, path } = address;
  const names = await get("list_environments");
  signal.throwIfAborted();
  const [, view = "play", name = names[0], id] = path.split("/");
  drawNavigation(names, view, name);
  document.title = `${view === "live" ? "Live" : name} · gymd`;
  if (view === "live") return h("div", { class: "page" }, heading("Live", "What this server is doing now."), liveView(signal));
  if (!names.includes(name)) throw new Error(`This server has no environment named ${name}.`);
  const env = await describe(name);
  signal.throwIfAborted();
  const tab = storedViews.has(view) ? view : "play";
  return h("div", { class: `page ${tab}` }, heading(name, env.description, tabs(name, tab)), await viewOf(env, tab, address, id));
}

function viewOf(env, tab, address, id) {
  if (tab === "play") return playView(env);
  if (env.hasStore) return storedViews.get(tab)[id ? 1 : 0](env, address, id);
  return card(null, empty("This server records no episodes", "Start it with ", h("code", {}, "--store episodes.db"), " to plot rewards, compare rollouts and fork them."));
}

const link = (href, label, isCurrent) => h("a", { href, "aria-current": isCurrent && "page" }, label);

const heading = (title, description, ...more) => h("header", { class: "heading" }, h("h1", {}, title), h("p", { class: "muted" }, description), more);

function tabs(name, current) {
  const tab = (view, label) => link(`#/${view}/${name}`, label, view === current);
  return h("nav", { class: "tabs", "aria-label": name }, tab("play", "Play"), tab("episodes", "Episodes"), tab("tasks", "Tasks"));
}

function drawNavigation(names, view, name) {
  fill(navigation,
    link("#/live", [h("i", { class: "pulse" }), "Live"], view === "live"),
    h("h2", {}, "Environments"),
    names.map((each) => link(`#/${storedViews.has(view) ? view : "play"}/${each}`, each, view !== "live" && each === name)));
  navigation.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

addEventListener("hashchange", () => address.follow() || route());
route();
