// One stored episode, step by step. The query has the chosen step's number in step. A fork, a truncation or a fault has
// the number of the step before it, so then counts how many entries after that step the chosen one is.

import { post } from "../api.js";
import { clamp, onArrows } from "../arrows.js";
import { boardFor } from "../boards/boards.js";
import { fill, form, h } from "../dom.js";
import { count, moment } from "../format.js";
import { stepDetail, stepLine } from "../stepview.js";
import { StoredEpisode } from "../stored.js";
import { card, errorSlot, reward, standing, stats } from "../widgets.js";
import { playFork } from "./play.js";

export async function episodeView(env, address, id) {
  const stored = await StoredEpisode.open(env, id);
  const { path, steps } = stored;
  const board = boardFor(env, null);
  let chosen = 0;

  const [error, attempt] = errorSlot();
  const list = h("div", { id: "steps", class: "steps", role: "radiogroup", "aria-label": "Steps" });
  const title = h("h2", {});
  const detail = h("div", {});
  const more = h("button", { onclick: () => attempt(loadMore) }, "Load later steps");
  const forkForm = form({}, () => attempt(fork), h("button", { id: "fork", class: "primary" }, "Fork from this step"));

  function listSteps() {
    for (let i = list.children.length; i < steps.length; i++) {
      list.append(h("label", { class: "step" }, h("input", { type: "radio", name: "step", value: i, onchange: () => choose(i) }), stepLine(steps[i], board)));
    }
    more.hidden = !stored.hasMore;
  }

  async function loadMore() {
    await stored.loadMore();
    listSteps();
  }

  function choose(i) {
    show(i);
    const { number } = steps[i];
    address.note({ step: i > 0 ? number : null, then: i - steps.findIndex((step) => step.number === number) || null });
  }

  async function move(by) {
    const from = chosen;
    if (from + by >= steps.length && stored.hasMore) await loadMore();
    if (from !== chosen) return;
    choose(clamp(from + by, steps.length));
    list.children[chosen].control.focus();
  }

  function show(i) {
    const step = steps[(chosen = i)];
    list.children[i].control.checked = true;
    title.textContent = { reset: "The reset", fork: "The fork", truncate: "The truncation", fault: "The fault" }[step.kind] ?? `After step ${step.number}`;
    forkForm.hidden = step.done;
    board?.draw(steps.slice(0, i + 1).filter(({ kind }) => kind !== "truncate"));
    fill(detail, stepDetail(step));
    fill(error);
  }

  async function fork() {
    const { number } = steps[chosen];
    const past = steps.filter((step) => step.number <= number && !step.done);
    const { session_id: sessionID } = await post(`${path}/fork`, { step: number });
    playFork(env, { sessionID, parent: episode.id, steps: [...past, { kind: "fork", number, metadata: {}, reward: null, done: false }] });
  }

  const [wanted, then] = [address.query.step, address.query.then].map((text) => Number.parseInt(text) || 0);
  const indexOfWanted = () => steps.findIndex(({ number }) => number >= wanted);
  await stored.loadUntil(() => indexOfWanted() >= 0 && indexOfWanted() + then < steps.length);
  listSteps();
  show(clamp(indexOfWanted() < 0 ? Infinity : indexOfWanted() + then, steps.length));
  onArrows(address.signal, (by) => attempt(() => move(by)));
  address.onShown = () => list.children[chosen].scrollIntoView({ block: "nearest" });

  const episode = stored.summary;
  const parent = episode.parent > 0 && h("a", { href: `#/episodes/${env.name}/${episode.parent}` }, `fork of #${episode.parent}`);
  const siblings = h("a", { href: `#/tasks/${env.name}/${episode.id}` }, "other rollouts");
  return h("div", { class: "columns" },
    card([`Episode #${episode.id}`, h("span", { class: "muted" }, parent, parent && " · ", moment(episode.started), " · ", siblings)],
      stats(["Status", standing(episode)], ["Steps", count(episode.steps)], ["Total reward", reward(episode.total_reward)]),
      list, more, h("p", { class: "muted" }, "Episode id ", h("code", {}, episode.episode_id))),
    card([title, forkForm], error, board?.element, detail));
}
