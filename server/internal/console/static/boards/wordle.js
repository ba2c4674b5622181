import { fill, h, times } from "../dom.js";

const length = 5;
const guesses = 6;
const meanings = { G: "in place", Y: "elsewhere", X: "absent" };
const keyboard = [[..."QWERTYUIOP"], [..."ASDFGHJKL"], ["Enter", ..."ZXCVBNM", "Backspace"]];

export const field = "messages";
export const keys = "Type a word of five letters, then press Enter.";
export const nameOf = ({ message }) => (typeof message === "string" ? message : undefined);

export function create(act) {
  const rows = h("div", { class: "wordle", role: "img" });
  const remark = h("p", { class: "remark", role: "status" });
  const buttons = new Map(keyboard.flat().map((key) => [key, h("button", { tabindex: -1, "aria-label": key, onmousedown: keepFocus, onclick: () => onKey(key) }, key === "Backspace" ? "⌫" : key)]));
  let played = [];
  let typed = "";
  let isOpen = false;

  function draw(steps) {
    const texts = steps.flatMap(gameTextsOf);
    const feedback = texts.flatMap((text) => [...text.matchAll(/^Feedback:\n([A-Z ]{9})\n([GYX ]{9})$/gm)]);
    played = [...new Map(feedback.map(([, word, marks]) => [word.replaceAll(" ", ""), marks.split(" ")]))];
    isOpen = steps.length > 0 && !steps.at(-1).done;
    if (!isOpen || steps.length === 1) typed = "";
    remark.textContent = steps.length > 1 ? remarkOf(texts.at(-1) ?? "") : "";
    paint();
  }

  function paint() {
    fill(rows, times(guesses, (row) => {
      const [word, marks] = played[row] ?? [row === played.length ? typed : "", []];
      return times(length, (i) => h("span", { "data-mark": marks[i], class: word[i] && "filled" }, word[i]));
    }));
    rows.ariaLabel = played.map(([word, marks]) => `${word}: ${marks.map((mark) => meanings[mark]).join(", ")}.`).join(" ") || "No guesses yet";
    for (const [key, button] of buttons) {
      const earned = played.flatMap(([word, marks]) => marks.filter((_, i) => word[i] === key));
      button.dataset.mark = ["G", "Y", "X"].find((mark) => earned.includes(mark)) ?? "";
    }
  }

  function onKey(key) {
    if (!isOpen) return false;
    if (/^[a-z]$/i.test(key)) typed = (typed + key.toUpperCase()).slice(0, length);
    else if (key === "Backspace") typed = typed.slice(0, -1);
    else if (key === "Enter" && typed.length === length) {
      act({ message: `[${typed.toLowerCase()}]` });
      typed = "";
    } else return false;
    paint();
    return true;
  }

  const controls = h("div", { class: "keyboard" }, keyboard.map((row) => h("div", {}, row.map((key) => buttons.get(key)))));
  return { grid: [rows, remark], controls, draw, onKey };
}

// A clicked key must not take the focus, or Enter would press it again.
function keepFocus(event) {
  event.preventDefault();
  event.target.closest(".board").focus();
}

// What the game itself said, in a message or through a tool. What code printed could be forged.
const gameTextsOf = ({ observation, metadata }) =>
  [observation?.messages?.[0]?.content, ...(metadata.tool_calls ?? [observation]).map((call) => call?.result?.data ?? call?.result)]
    .filter((text) => typeof text === "string");

const remarkOf = (text) => text.split("\n\n").at(-1).replace(/^You played .*\nFeedback:\n.*\n.*\n/, "").replace(/^Play Wordle[^]*/, "");
