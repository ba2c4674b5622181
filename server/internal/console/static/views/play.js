// Plays an environment.

import { actionForm } from "../actionform.js";
import { boardFor } from "../boards/boards.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { Player } from "../player.js";
import { resetForm } from "../resetform.js";
import { summaryOf } from "../steps.js";
import { stepDetail, stepLine, valueView } from "../stepview.js";
import { card, empty, errorSlot, reward, standing, stats } from "../widgets.js";
import { heading } from "./heading.js";

let current = null; // the one game, which goes on while the user looks at other pages

addEventListener("pagehide", () => current?.player.close());
addEventListener("pageshow", (event) => event.persisted && location.reload());

export function playView(env) {
  if (current?.env.name !== env.name) open(env);
  return current.element;
}

/** Goes on with a fork, {sessionID, steps}, in the place of the current game. */
export function playFork(env, fork) {
  open(env, fork);
  location.hash = `#/play/${env.name}`;
}

function open(env, fork) {
  current?.player.close();
  const player = new Player(env.name, draw, fork);
  const [error, attempt] = errorSlot();
  const board = boardFor(env, (action) => attempt(() => player.step(JSON.stringify(action))));
  const prompt = h("div", { class: "slot" });
  const actions = h("div", { class: "slot" });
  const summary = h("div", { id: "summary", role: "status" });
  const log = h("ol", { id: "steps", class: "steps", reversed: true });
  const advice = h("div", { class: "slot" });
  const state = h("div", {});
  const stateFold = h("details", {}, h("summary", {}, "State, which may give the answer away"), state);
  let logged = null;

  async function offerActions() {
    fill(actions, actionForm(env, env.hasTools ? await player.tools() : [], act));
  }

  function act(action) {
    if (!player.isPlaying) throw new Error(player.steps.length > 0 ? "The episode is over. Start a new one." : "Start an episode first.");
    return player.step(action);
  }

  async function reset(options) {
    await player.reset(options);
    await attempt(() => actions.firstChild || offerActions());
    (board?.element ?? actions.querySelector("form :is(select, input, textarea)"))?.focus();
  }

  function draw() {
    const { steps } = player;
    const episode = summaryOf(steps);
    const task = steps[0]?.metadata.prompt;
    board?.draw(steps);
    board?.element.classList.toggle("idle", !player.isPlaying);
    fill(prompt, !board && typeof task === "string" && card("Task", h("p", { class: "prose" }, task)));
    fill(summary, stats(["Status", standing(episode, "playing")], ["Steps", count(episode.steps)], ["Total reward", reward(episode.total_reward)]));
    fill(advice, steps.length === 0 && empty("No episode yet", "Press New episode. Each step shows here, with its reward."));
    stateFold.hidden = player.state === undefined;
    fill(state, player.state && valueView(player.state));

    if (logged !== steps) fill(log);
    logged = steps;
    for (const step of steps.slice(log.children.length)) {
      log.firstChild?.firstChild.removeAttribute("open");
      log.prepend(logItem(step, board, step === steps.at(-1) && (!board || step.kind === "fault")));
    }
    log.scrollTop = 0;
  }

  draw();
  attempt(offerActions);
  const element = h("div", { class: "page" },
    heading(env, "play"),
    resetForm(env, board?.presets ?? [], reset),
    error,
    h("div", { class: "columns" },
      h("div", { class: "stack" }, board && card(null, board.element), actions, prompt),
      card(null, summary, advice, log, stateFold)));
  current = { env, player, element };
}

// The detail is made when it is first opened, since an episode may have thousands of steps.
function logItem(step, board, isOpen) {
  const complete = () => fold.children.length === 1 && fold.append(stepDetail(step));
  const fold = h("details", { open: isOpen, ontoggle: complete }, h("summary", { class: "step" }, stepLine(step, board)));
  if (isOpen) complete();
  return h("li", {}, fold);
}
