// Plays an environment.

import { actionForm } from "../actionform.js";
import { boardFor } from "../boards/boards.js";
import { fill, h } from "../dom.js";
import { toolsOf } from "../environment.js";
import { isObject, parse } from "../json.js";
import { Drafts, keepForReload, keptEpisode } from "../kept.js";
import { Player } from "../player.js";
import { progressView } from "../progress.js";
import { resetForm } from "../resetform.js";
import { taskView, valueView } from "../stepview.js";
import { card, errorSlot, notice } from "../widgets.js";

// Each environment's page, by name. It is kept while the user looks at others.
const pages = new Map();
// The latest episode, as {env, player}. No other has a session, and it goes on after a reload on any page.
let current = null;

if (keptEpisode) {
  current = { env: keptEpisode.env, player: playerFor(keptEpisode.env) };
  current.resumed = current.player.resume(keptEpisode);
  current.resumed.catch(() => {}); // its page reports it
}

addEventListener("pagehide", () => keepForReload(current && { env: current.env, ...current.player.snapshot }));
addEventListener("pageshow", (event) => event.persisted && location.reload());

export function playView(env) {
  const { content, draw } = pageOf(env);
  draw();
  return content;
}

/** Goes on with a fork, {sessionID, parent, steps}, in the place of the current episode. parent is an id in the store. */
export function playFork(env, fork) {
  current?.player.leave("you have started another episode");
  current = { env: env.name, player: playerFor(env.name) };
  current.resumed = current.player.resume(fork);
  pages.delete(env.name);
  const [{ request, seed }] = fork.steps;
  pageOf(env).showOptions({ ...(seed && { seed }), ...(isObject(request) && request) });
  location.hash = `#/play/${env.name}`;
}

function playerFor(name) {
  return new Player(name, () => pages.get(name)?.draw());
}

function pageOf(env) {
  if (!pages.has(env.name)) pages.set(env.name, newPage(env, current?.env === env.name ? current : { player: playerFor(env.name) }));
  return pages.get(env.name);
}

function newPage(env, { player, resumed }) {
  const drafts = new Drafts(env.name);
  const [resetErrors, actionErrors, boardErrors, toolErrors] = [errorSlot(), errorSlot(), errorSlot(), errorSlot()];
  const [[boardError, attemptMove], [toolError, attemptListing]] = [boardErrors, toolErrors];
  const board = boardFor(env, move, drafts.within("board"));
  const options = resetForm(env, board?.presets ?? [], drafts.within("reset"), reset, resetErrors);
  const progress = progressView(env, board, () => attemptMove(() => play(() => player.truncate())));
  const trouble = h("div", { id: "connection", class: "slot" });
  const task = h("div", { id: "task", class: "slot" });
  const actions = h("div", { class: "slot" });
  // A game's task is only its rules, which must not push its board out of sight.
  const [above, below] = board?.isGame ? [null, task] : [task, null];
  const playArea = h("div", { class: "stack" }, above, board && card(null, board.element), boardError, below, toolError, actions);
  let firstStep = null;

  const clearErrors = () => [resetErrors, actionErrors, boardErrors].forEach(([slot]) => fill(slot));

  async function offerActions() {
    const tools = await toolsOf(env);
    if (!actions.firstChild) fill(actions, actionForm(env, tools, drafts.within("action"), (action) => play(() => player.step(action)), actionErrors));
  }

  function requireServer() {
    if (player.isOffline) throw new Error("Nothing was sent, since the server is out of reach.");
  }

  async function play(send) {
    if (!player.isPlaying) throw new Error(player.steps.length > 0 ? "The episode is over. Start a new one." : "Start an episode first.");
    requireServer();
    await send();
    clearErrors();
    if (!board || !board.element.contains(document.activeElement) || player.steps.at(-1).kind === "fault") progress.reveal();
  }

  async function move(action) {
    const before = player.steps.length;
    await attemptMove(() => play(() => player.step(JSON.stringify(action))));
    return player.steps.length > before;
  }

  async function reset(given) {
    requireServer();
    if (current?.player !== player) await current?.player.leave("you have started another episode");
    current = { env: env.name, player };
    await player.reset(given);
    clearErrors();
    if (!actions.firstChild) await attemptListing(offerActions);
    const control = board?.control ?? actions.querySelector("form :is(select, input, textarea)");
    control?.focus({ preventScroll: true });
    for (const part of [control?.closest(".card"), above]) part?.scrollIntoView({ block: "nearest" });
    if (!player.isPlaying) progress.reveal();
  }

  function draw() {
    const { steps, running } = player;
    if (firstStep !== steps[0]) fill(task, (firstStep = steps[0]) && taskCard(firstStep, board));
    board?.draw(steps, running?.kind === "step" && parse(running.text));
    board?.element.classList.toggle("idle", !player.isPlaying);
    progress.draw(player);
    const warning = player.isOffline
      ? "The server doesn't answer. The episode goes on when it does, and what you have typed is kept."
      : player.loss ? `This episode can't go on, as its session is gone: ${player.loss}` : "";
    if (trouble.textContent === warning) return;
    fill(trouble, warning && notice(warning));
    if (!warning) clearErrors();
  }

  const content = [options.element, trouble, h("div", { class: "columns" }, playArea, progress.element)];
  attemptListing(offerActions);
  attemptMove(() => resumed);
  return { content, draw, showOptions: options.show };
}

// Many environments have no task but the words of their first observation.
function taskCard(reset, board) {
  const task = taskView(reset);
  if (task) return card("Task", task);
  const hasWords = /[a-z] [a-z]/i.test(JSON.stringify(reset.observation ?? {}));
  return !board && hasWords && card("First observation", valueView(reset.observation));
}
