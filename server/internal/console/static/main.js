// Shows the page that the URL's fragment names: #/live, #/play/ENV, #/episodes/ENV or #/episodes/ENV/ID.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { describe } from "./environment.js";
import { isSupported } from "./json.js";
import { episodeView } from "./views/episode.js";
import { episodesView } from "./views/episodes.js";
import { liveView } from "./views/live.js";
import { playView } from "./views/play.js";
import { notice } from "./widgets.js";

const main = document.querySelector("main");
const navigation = document.getElementById("navigation");
let visit = null;

async function route() {
  visit?.abort();
  const isFirst = visit === null;
  const { signal } = (visit = new AbortController());
  let page;
  try {
    if (!isSupported) throw new Error("This browser would round large integers such as seeds, since it lacks JSON.rawJSON. Use a newer one.");
    page = await pageFor(signal);
  } catch (error) {
    page = h("div", { class: "page" }, notice(error.message), h("div", {}, h("button", { onclick: route }, "Try again")));
  }
  if (signal.aborted) return;
  fill(main, page);
  scrollTo(0, 0);
  if (!isFirst) (main.querySelector(".board[tabindex]:not(.idle)") ?? main).focus({ preventScroll: true });
}

async function pageFor(signal) {
  const names = await get("list_environments");
  signal.throwIfAborted();
  const [, view = "play", name = names[0], id] = location.hash.split("/");
  drawNavigation(names, view, name);
  document.title = `${view === "live" ? "Live" : name} · gymd`;
  if (view === "live") return liveView(signal);
  if (!names.includes(name)) throw new Error(`This server has no environment named ${name}.`);
  const env = await describe(name);
  signal.throwIfAborted();
  if (view !== "episodes") return playView(env);
  return id ? episodeView(env, id) : episodesView(env);
}

function drawNavigation(names, view, name) {
  const link = (href, label, isCurrent) => h("a", { href, "aria-current": isCurrent && "page" }, label);
  fill(navigation,
    link("#/live", [h("i", { class: "pulse" }), "Live"], view === "live"),
    h("h2", {}, "Environments"),
    names.map((each) => link(`#/${view === "episodes" ? view : "play"}/${each}`, each, view !== "live" && each === name)));
  navigation.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

addEventListener("hashchange", route);
route();
