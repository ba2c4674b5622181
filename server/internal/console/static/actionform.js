// The ways to write an action: the environment's own form, a tool's, code, or raw JSON.

import { fill, form, h } from "./dom.js";
import { parseField, pretty } from "./json.js";
import { exampleOf, schemaForm, textBox } from "./schemaform.js";
import { card, choices, errorSlot, field, select } from "./widgets.js";

/** Returns a card. send takes an action as JSON text. */
export function actionForm(env, tools, send) {
  const editors = new Map([
    env.ownAction && ["Form", ownEditor(env.ownAction)],
    tools.length > 0 && ["Tool", toolEditor(tools)],
    env.hasCodeMode && ["Code", codeEditor(tools)],
    ["JSON", jsonEditor(env.ownAction ? exampleOf(env.ownAction) : { tool_name: tools[0]?.name ?? "", arguments: exampleOf(tools[0]?.input_schema) })],
  ].filter(Boolean));
  let [editor] = editors.values();
  const place = h("div", {}, editor.element);
  const [error, attempt] = errorSlot();
  const show = (name) => {
    editor = editors.get(name);
    fill(place, editor.element);
    fill(error);
  };
  return card(["Action", choices("Write the action as", [...editors.keys()], show)],
    form({ id: "action", class: "stack" }, () => attempt(() => send(editor.read())),
      place, error, h("div", {}, h("button", { class: "primary" }, "Send"))));
}

function ownEditor(schema) {
  const { element, read } = schemaForm(schema, ["metadata"]);
  return { element, read: () => JSON.stringify(read()) };
}

function toolEditor(tools) {
  const forms = tools.map((tool) => schemaForm(tool.input_schema));
  const place = h("div", { class: "stack" });
  const picker = select({ class: "tool-picker", onchange: show }, tools.map((tool) => tool.name));
  function show() {
    fill(place, h("p", { class: "muted prose description" }, tools[picker.selectedIndex].description), forms[picker.selectedIndex].element);
  }
  picker.selectedIndex = Math.max(0, tools.findIndex((tool) => tool.name === "get_task"));
  show();
  return {
    element: h("div", { class: "stack" }, field("Tool", picker), place),
    read: () => JSON.stringify({ type: "call_tool", tool_name: picker.value, arguments: forms[picker.selectedIndex].read() }),
  };
}

function codeEditor(tools) {
  const box = textBox({ name: "code", placeholder: "result = list_tools()" }, { isCode: true });
  const stubs = tools.find((tool) => tool.name === "execute_code")?.description;
  return {
    element: h("div", { class: "stack" },
      field("Python", box, "The tools are functions here. Ctrl+Enter sends."),
      stubs && h("details", {}, h("summary", {}, "Functions"), h("pre", {}, stubs))),
    read: () => JSON.stringify({ type: "code", code: box.value }),
  };
}

function jsonEditor(example) {
  const box = textBox({ name: "json" }, { isCode: true });
  box.value = pretty(example);
  return {
    element: field("The whole action", box, "It is sent as you write it. Ctrl+Enter sends."),
    read() {
      parseField("The action", box.value);
      return box.value;
    },
  };
}
