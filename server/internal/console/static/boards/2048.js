import { fill, h } from "../dom.js";
import { lastObservation, pad } from "./pad.js";

const moves = [
  { id: 3, name: "left", symbol: "←", keys: ["ArrowLeft"] },
  { id: 0, name: "up", symbol: "↑", keys: ["ArrowUp"] },
  { id: 2, name: "down", symbol: "↓", keys: ["ArrowDown"] },
  { id: 1, name: "right", symbol: "→", keys: ["ArrowRight"] },
];

export const field = "info_state";
export const keys = "The arrow keys slide the tiles.";
export const nameOf = (action) => moves.find(({ id }) => id === action.action_id)?.name;

export function create(act) {
  const grid = h("div", { class: "tiles", role: "img" });
  function draw(steps) {
    const tiles = lastObservation(steps)?.info_state ?? Array(16).fill(0);
    fill(grid, tiles.map((tile) => h("span", { "data-tile": tile || null }, tile || null)));
    grid.ariaLabel = `Tiles, row by row: ${tiles.join(" ")}`;
  }
  return { grid, draw, ...pad(moves, act) };
}
