// Buttons and keys for a game whose action is an action_id.

import { h } from "../dom.js";

/** moves are {id, name, symbol, keys}, in the order of their buttons. Returns {controls, onKey}. */
export function pad(moves, act) {
  const play = ({ id }) => act({ action_id: id });
  return {
    controls: h("div", { class: "pad" }, moves.map((move) => h("button", { "aria-label": move.name, title: move.name, onclick: () => play(move) }, move.symbol))),
    onKey(key) {
      const move = moves.find(({ keys }) => keys.includes(key));
      if (move) play(move);
      return move !== undefined;
    },
  };
}

export const lastObservation = (steps) => steps.findLast((step) => step.observation)?.observation;
