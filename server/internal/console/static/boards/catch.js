import { fill, h, times } from "../dom.js";
import { lastObservation, pad } from "./pad.js";

const rows = 10;
const columns = 5;
const moves = [
  { id: 0, name: "left", symbol: "←", keys: ["ArrowLeft"] },
  { id: 1, name: "stay", symbol: "↓", keys: ["ArrowDown", " "] },
  { id: 2, name: "right", symbol: "→", keys: ["ArrowRight"] },
];

export const field = "info_state";
export const keys = "Left and right move the paddle. Down stays.";
export const nameOf = (action) => moves.find(({ id }) => id === action.action_id)?.name;

export function create(act) {
  const grid = h("div", { class: "catch", role: "img" });
  function draw(steps) {
    const { ball, paddle } = piecesOf(steps);
    fill(grid, times(rows * columns, (i) => h("span", {}, i === ball && h("i", { class: "ball" }), i === paddle && h("i", { class: "paddle" }))));
    grid.ariaLabel = ball < 0 ? "An empty grid" : `Ball in row ${Math.floor(ball / columns)}, column ${ball % columns}. Paddle in column ${paddle % columns}.`;
  }
  return { grid, draw, ...pad(moves, act) };
}

// The grid shows both as 1. On the last row, the ball is the one in the column where it started.
function piecesOf(steps) {
  const cells = lastObservation(steps)?.info_state ?? [];
  const lit = cells.flatMap((value, i) => (value ? [i] : []));
  const column = steps[0]?.observation?.info_state.indexOf(1);
  const ball = lit.find((i) => i % columns === column) ?? -1;
  return { ball, paddle: lit.find((i) => i !== ball) ?? ball };
}
