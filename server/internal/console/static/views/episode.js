// One stored episode, step by step.

import { get, post } from "../api.js";
import { boardFor } from "../boards/boards.js";
import { fill, h } from "../dom.js";
import { count, moment } from "../format.js";
import { stepOfEntry } from "../steps.js";
import { stepDetail, stepLine } from "../stepview.js";
import { card, errorSlot, reward, standing, stats } from "../widgets.js";
import { heading } from "./heading.js";
import { playFork } from "./play.js";

export async function episodeView(env, id) {
  const path = `episodes/${encodeURIComponent(id)}`;
  const episode = await get(path, { limit: 1000 });
  if (episode.env !== env.name) throw new Error(`Episode ${episode.id} is of ${episode.env}, not of ${env.name}.`);
  const board = boardFor(env, null);
  const steps = [];
  let chosen = 0;
  let nextOffset = null;

  const [error, attempt] = errorSlot();
  const list = h("div", { id: "steps", class: "steps", role: "radiogroup", "aria-label": "Steps" });
  const title = h("h2", {});
  const detail = h("div", {});
  const more = h("button", { onclick: () => attempt(loadMore) }, "Load later steps");
  const forkButton = h("button", { id: "fork", class: "primary", onclick: () => attempt(fork) }, "Fork from this step");

  function add(page) {
    for (const entry of page.entries ?? []) {
      const i = steps.push(stepOfEntry(entry)) - 1;
      list.append(h("label", { class: "step" }, h("input", { type: "radio", name: "step", value: i, checked: i === 0, onchange: () => show(i) }), stepLine(steps[i], board)));
    }
    nextOffset = page.next_offset;
    more.hidden = nextOffset === null;
  }

  async function loadMore() {
    const offset = nextOffset;
    const page = await get(path, { offset, limit: 1000 });
    if (offset === nextOffset) add(page); // or a second click got there first
  }

  function show(i) {
    const step = steps[(chosen = i)];
    title.textContent = { reset: "The reset", fork: "The fork", truncate: "The truncation", fault: "The fault" }[step.kind] ?? `After step ${step.number}`;
    forkButton.hidden = step.done;
    board?.draw(steps.slice(0, i + 1).filter(({ kind }) => kind !== "truncate"));
    fill(detail, stepDetail(step));
    fill(error);
  }

  async function fork() {
    const { number } = steps[chosen];
    const past = steps.filter((step) => step.number <= number && !step.done);
    forkButton.disabled = true;
    try {
      const { session_id: sessionID } = await post(`${path}/fork`, { step: number });
      playFork(env, { sessionID, steps: [...past, { kind: "fork", number, metadata: {}, reward: null, done: false }] });
    } finally {
      forkButton.disabled = false;
    }
  }

  add(episode);
  show(0);
  const parent = episode.parent > 0 && h("a", { href: `#/episodes/${env.name}/${episode.parent}` }, `fork of #${episode.parent}`);
  return h("div", { class: "page" },
    heading(env, "episodes"),
    h("div", { class: "columns" },
      card([`Episode #${episode.id}`, h("span", { class: "muted" }, parent, parent && " · ", moment(episode.started))],
        stats(["Status", standing(episode)], ["Steps", count(episode.steps)], ["Total reward", reward(episode.total_reward)]),
        list, more, h("p", { class: "muted" }, "Episode id ", h("code", {}, episode.episode_id))),
      card([title, forkButton], error, board?.element, detail)));
}
