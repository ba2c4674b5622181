// The ways to write an action: the environment's own form, a tool's, code, or raw JSON.

import { fill, form, h } from "./dom.js";
import { parseField, pretty } from "./json.js";
import { alternatives, exampleOf } from "./schema.js";
import { schemaForm } from "./schemaform.js";
import { textBox } from "./textbox.js";
import { card, choices, field, select } from "./widgets.js";

/** Returns a card. send takes an action as JSON text. error and attempt are a pair from errorSlot. */
export function actionForm(env, tools, drafts, send, [error, attempt]) {
  const example = env.ownAction ? exampleOf(env.ownAction) : { tool_name: tools[0]?.name ?? "", arguments: exampleOf(tools[0]?.inputSchema) };
  const editors = new Map([
    env.ownAction && alternatives(env.ownAction, env.ownAction).length === 1 && ["Form", ownEditor(env, drafts.within("form"))],
    tools.length > 0 && ["Tool", toolEditor(tools, drafts)],
    env.hasCodeMode && ["Code", codeEditor(tools, drafts)],
    ["JSON", jsonEditor(example, drafts)],
  ].filter(Boolean));
  let editor;
  const place = h("div", {});
  function show(name) {
    editor = editors.get(name);
    drafts.set("editor", name);
    fill(place, editor.element);
    fill(error);
  }
  const names = [...editors.keys()];
  const chosen = editors.has(drafts.get("editor")) ? drafts.get("editor") : names[0];
  show(chosen);
  return card(["Action", choices("Write the action as", names, chosen, show)],
    form({ id: "action", class: "stack" }, () => attempt(() => send(editor.read())),
      place, error, h("div", { class: "send" },
        h("button", { class: "primary" }, "Send"),
        h("small", { class: "muted code-keys" }, "Ctrl+Enter sends. Tab indents, unless it follows Escape."))));
}

function ownEditor(env, drafts) {
  const { element, read } = schemaForm(env.ownAction, drafts, ["metadata"]);
  return { element, read: () => JSON.stringify(read()) };
}

function toolEditor(tools, drafts) {
  const forms = tools.map((tool) => schemaForm(tool.inputSchema, drafts.within("tool").within(tool.name)));
  const place = h("div", { class: "stack" });
  const picker = select({ name: "tool", class: "tool-picker", onchange: show }, tools.map((tool) => tool.name));
  function show() {
    fill(place, h("p", { class: "muted prose description" }, tools[picker.selectedIndex].description), forms[picker.selectedIndex].element);
  }
  picker.selectedIndex = Math.max(0, tools.findIndex((tool) => tool.name === "get_task"));
  drafts.bind(picker);
  show();
  return {
    element: h("div", { class: "stack" }, field("Tool", picker), place),
    read: () => JSON.stringify({ type: "call_tool", tool_name: picker.value, arguments: forms[picker.selectedIndex].read() }),
  };
}

function codeEditor(tools, drafts) {
  const box = drafts.bind(textBox({ name: "code", placeholder: "result = list_tools()" }, { isCode: true }));
  const stubs = tools.find((tool) => tool.name === "execute_code")?.description;
  return {
    element: h("div", { class: "stack" },
      field("Python", box, "The tools are functions here."),
      stubs && h("details", {}, h("summary", {}, "Functions"), h("pre", {}, stubs))),
    read: () => JSON.stringify({ type: "code", code: box.value }),
  };
}

function jsonEditor(example, drafts) {
  const box = textBox({ name: "json" }, { isCode: true });
  box.value = pretty(example);
  return {
    element: field("The whole action", drafts.bind(box), "It is sent as you write it."),
    read() {
      parseField("The action", box.value);
      return box.value;
    },
  };
}
