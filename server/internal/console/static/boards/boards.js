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
import * as wordle from "./wordle.js";

const games = new Map([["2048", game2048], ["catch", catchGame], ["connect4", connect4], ["wordle", wordle]]);

/** Returns {element, draw, nameOf, presets}, or undefined if the environment has no board. */
export function boardFor(env, act) {
  const game = games.get(env.name);
  if (!game || !env.observes.includes(game.field)) return undefined;
  const { grid, controls, onKey, draw } = game.create(act);
  const onkeydown = (event) => {
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    const pressesButton = event.target.tagName === "BUTTON" && (event.key === "Enter" || event.key === " ");
    if (!isShortcut && !pressesButton && onKey(event.key)) event.preventDefault();
  };
  const element = act
    ? h("div", { class: "board", tabindex: 0, role: "application", "aria-label": `${env.name}. ${game.keys}`, onkeydown },
      grid, controls, h("p", { class: "muted while-playing" }, game.keys), h("p", { class: "muted while-idle" }, "Press New episode to play."))
    : h("div", { class: "board" }, grid);
  return { element, draw, nameOf: game.nameOf, presets: game.presets };
}
