// A terminal episode, as one screen with a prompt at its foot.

import { fill, form, h } from "../dom.js";
import { clip } from "../format.js";
import { enter } from "../kept.js";
import { commandOf, promptLine, shellLines } from "../step/shell.js";
import { callOf } from "../steps.js";
import { titleOf } from "../stepview.js";
import { textBox } from "../textbox.js";

/** Returns a board. act gives whether the action was taken; without it the board only shows. */
export function terminalBoard(act, drafts) {
  const past = h("div", { role: "log" });
  const pending = h("div", { class: "exchange" });
  const box = act && drafts.bind(textBox({ name: "shell", "aria-label": "Command" }, { isCode: false }));
  const screen = h("div", { class: "terminal", onclick: () => getSelection().isCollapsed && box?.focus() },
    past, pending, act && form({ class: "command" }, run, box));
  let drawn = [];
  let commands = [];
  let recalled = 0;

  async function run() {
    const command = box.value;
    if (command.trim() === "") return;
    enter(box, "");
    const isTaken = await act({ type: "call_tool", tool_name: "bash", arguments: { command } });
    if (!isTaken && box.value === "") enter(box, command);
  }

  // The arrows go through earlier commands, unless that would lose what the user has typed.
  box?.addEventListener("keydown", (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!by || event.shiftKey || box.value !== (commands[recalled] ?? "")) return;
    event.preventDefault();
    recalled = Math.max(0, Math.min(commands.length, recalled + by));
    enter(box, commands[recalled] ?? "");
  });

  /** running is the action that has no result yet, if there is one. */
  function draw(steps, running) {
    const actions = steps.filter(({ kind, request }) => kind !== "reset" && request !== undefined);
    if (drawn.some((step, i) => step !== actions[i])) drawn = fill(past) && [];
    for (const step of actions.slice(drawn.length)) past.append(h("div", { class: "exchange" }, linesOf(step)));
    drawn = actions;
    commands = actions.map((step) => commandOf(callOf(step))).filter(Boolean);
    recalled = commands.length;
    const command = running && commandOf(callOf({ request: running }));
    fill(pending, command && promptLine(command));
    requestAnimationFrame(() => (screen.scrollTop = screen.scrollHeight)); // by then it is on the page
  }

  return {
    element: h("div", { class: "board shell" }, screen,
      act && [h("p", { class: "muted while-playing" }, "Enter runs a command, and ↑ recalls one. The other tools are below."), h("p", { class: "muted while-idle" }, "Press New episode to play.")]),
    control: box,
    draw,
    nameOf: () => undefined,
  };
}

function linesOf(step) {
  const call = callOf(step);
  return commandOf(call) === undefined ? h("div", { class: "aside" }, clip(titleOf(step), 120)) : shellLines(call);
}
