import { fill, h, times } from "../dom.js";
import { lastObservation } from "./pad.js";

const rows = 6;
const columns = 7;
const colours = new Map([[1, "red"], [-1, "yellow"], [0, "free"]]);

export const field = "board";
export const keys = "Keys 0 to 6 drop a disc. So do the arrows, then Enter.";
export const nameOf = ({ column }) => (Number.isInteger(column) ? `column ${column}` : undefined);
export const presets = [{ label: "Opponent", name: "opponent", options: ["minimax", "random", ["", "none: play both"]] }];

export function create(act) {
  const slots = times(columns, (column) => h("button", { disabled: !act, onclick: () => act({ column }) }));

  function draw(steps) {
    const board = lastObservation(steps)?.board ?? times(rows, () => Array(columns).fill(0));
    slots.forEach((slot, column) => {
      const discs = board.map((row) => colours.get(row[column]));
      fill(slot, discs.map((colour) => h("i", { class: colour })), h("span", {}, column));
      slot.ariaLabel = `Column ${column}, from the bottom: ${discs.toReversed().join(", ")}`;
    });
  }

  function onKey(key) {
    const shift = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const at = slots.indexOf(document.activeElement);
    if (shift) slots[at < 0 ? (columns - 1) / 2 : (at + shift + columns) % columns].focus();
    else if (/^[0-6]$/.test(key)) act({ column: Number(key) });
    else return false;
    return true;
  }

  return { grid: h("div", { class: "connect4" }, slots), draw, onKey };
}
