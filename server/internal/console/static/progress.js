// How the episode in Play stands, and its steps, newest first.

import { fill, h } from "./dom.js";
import { clip, count, duration } from "./format.js";
import { isObject, parse } from "./json.js";
import { summaryOf } from "./steps.js";
import { stepDetail, stepLine, titleOf, valueView } from "./stepview.js";
import { empty, reward, standing, stats } from "./widgets.js";

/** Returns {element, draw, reveal}. draw takes the player, and reveal scrolls to the newest step. */
export function progressView(env, board, stop) {
  const summary = h("div", { id: "summary", role: "status" });
  const stopButton = h("button", { id: "stop", title: "End the episode here, with any final rewards", onclick: stop }, "Stop");
  const origin = h("p", { id: "origin", class: "slot muted" });
  const advice = h("div", { class: "slot" });
  const pending = h("div", { id: "running", class: "step", hidden: true });
  const log = h("ol", { id: "steps", class: "steps", reversed: true });
  const state = h("div", {});
  const stateFold = h("details", {}, h("summary", {}, "State, which may give the answer away"), state);
  let shown = {};
  let timer;

  function draw(player) {
    const { steps, running } = player;
    const episode = summaryOf(steps);
    fill(summary, stats(["Status", statusOf(player, episode)], ["Steps", count(episode.steps)], ["Total reward", reward(episode.total_reward)]));
    stopButton.hidden = !player.isPlaying;
    fill(advice, steps.length === 0 && !running && empty("No episode yet", "Press New episode. Each step shows here, with its reward."));
    if (shown.running !== running) drawRunning(running);
    stateFold.hidden = player.state === undefined;
    if (shown.state !== player.state) fill(state, player.state && valueView(player.state));
    if (shown.steps !== steps) {
      fill(log);
      fill(origin, originOf(env, player));
    }
    if (steps.length > log.children.length) {
      const newest = steps.findLast(({ kind }) => kind !== "fork");
      for (const fold of log.querySelectorAll("li > [open]")) fold.open = false;
      for (const step of steps.slice(log.children.length)) log.prepend(logItem(step, board, step === newest));
      log.scrollTop = 0;
    }
    shown = { steps, running, state: player.state };
  }

  function drawRunning(running) {
    clearInterval(timer);
    pending.hidden = !running;
    if (!running) return;
    const began = Date.now();
    const clock = h("span", { class: "muted" }, "running");
    const title = titleOf({ kind: running.kind, request: parse(running.text) }, board);
    fill(pending, h("span", { class: "step-number" }, h("i", { class: "spinner" })), h("span", { class: "step-title" }, clip(title, 200)), clock);
    timer = setInterval(() => (clock.textContent = `running for ${duration((Date.now() - began) / 1000)}`), 1000);
  }

  function reveal() {
    for (const part of [log.firstChild, log.querySelector("summary")]) part?.scrollIntoView({ block: "nearest" });
  }

  const element = h("section", { class: "card progress" }, h("div", { class: "standing" }, summary, stopButton), origin, advice, h("div", { class: "log" }, pending, log), stateFold);
  return { element, draw, reveal };
}

function statusOf(player, episode) {
  if (player.isOffline) return h("span", { class: "badge warning" }, "reconnecting");
  return player.loss ? h("span", { class: "badge warning" }, "session gone") : standing(episode, "playing");
}

/** Says which episode this one is a fork of, and the options that it began with. */
function originOf(env, { parent, steps }) {
  const { seed, render, ...options } = isObject(steps[0]?.request) ? steps[0].request : {};
  const at = steps.findLast(({ kind }) => kind === "fork")?.number;
  return [
    parent !== undefined && ["Fork of ", h("a", { href: `#/episodes/${env.name}/${parent}?step=${at}` }, `episode #${parent}`), ` after step ${at}. `],
    Object.keys(options).length > 0 && ["Options: ", h("code", {}, clip(JSON.stringify(options), 160))],
  ];
}

// The detail is made when it is first opened, since an episode may have thousands of steps.
function logItem(step, board, isOpen) {
  const complete = () => fold.children.length === 1 && fold.append(stepDetail(step));
  const fold = h("details", { open: isOpen, ontoggle: complete }, h("summary", { class: "step" }, stepLine(step, board)));
  if (isOpen) complete();
  return h("li", {}, fold);
}
