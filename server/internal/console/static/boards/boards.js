// The boards of the bundled games. Each module exports:
//   field      the member of an observation that it draws
//   create     takes act, or null to only show, and returns {grid, controls, onKey, draw(steps)}
//   nameOf     words for an action, if it knows any
//   keys       a line on how to play
//   presets    optional choices for a reset

import { h } from "../dom.js";
import * as game2048 from "./2048.js";
import * as catchGame from "./catch.js";
import * as connect4 from "./connect4.js";
import { terminalBoard } from "./terminal.js";
import * as wordle from "./wordle.js";

const games = new Map([["2048", game2048], ["catch", catchGame], ["connect4", connect4], ["wordle", wordle]]);

/**
 * Returns {element, draw, nameOf}, or undefined if the environment has no board. One that is played
 * also has the control that takes the focus, and a game's has isGame and may have presets.
 */
export function boardFor(env, act, drafts) {
  if (env.name === "terminal" && env.hasTools) return terminalBoard(act, drafts);
  const game = games.get(env.name);
  if (!game || !env.observes.includes(game.field)) return undefined;
  const { grid, controls, onKey, draw } = game.create(act);
  if (!act) return { element: h("div", { class: "board" }, grid), draw, nameOf: game.nameOf };
  const element = h("div", { class: "board", tabindex: 0, role: "application", "aria-label": `${env.name}. ${game.keys}` },
    grid, controls, h("p", { class: "muted while-playing" }, game.keys), h("p", { class: "muted while-idle" }, "Press New episode to play."));
  keyHandlers.set(element, onKey);
  return { element, control: element, draw, nameOf: game.nameOf, presets: game.presets, isGame: true };
}

// The board on the page gets its keys wherever the focus is, unless they mean something there.
const keyHandlers = new WeakMap();
let isFocusFromMouse = false;

addEventListener("pointerdown", () => (isFocusFromMouse = true));
addEventListener("keydown", (event) => {
  if (event.key === "Tab") isFocusFromMouse = false;
  const board = document.querySelector(".board:not(.idle)");
  if (!keyHandlers.has(board) || event.ctrlKey || event.metaKey || event.altKey || needsKey(event, board)) return;
  if (!keyHandlers.get(board)(event.key)) return;
  event.preventDefault();
  if (!board.contains(document.activeElement)) board.focus();
});

function needsKey({ target, key }, board) {
  if (target.closest("dialog, textarea, select, input:not([type=radio])")) return true;
  if (isFocusFromMouse && !board.contains(target)) return false;
  return target.matches("[type=radio]") || (target.matches("a, button, summary") && (key === "Enter" || key === " "));
}
