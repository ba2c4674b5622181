// The options of a new episode.

import { form, h } from "./dom.js";
import { isObject, parseField } from "./json.js";
import { enter } from "./kept.js";
import { numberOrText } from "./schemaform.js";
import { field, select } from "./widgets.js";

/**
 * Returns {element, show}, where show fills the form with an episode's options. presets are the {label, name, options}
 * of more drop-downs. reset takes the options as JSON text. error and attempt are a pair from errorSlot.
 */
export function resetForm(env, presets, drafts, reset, [error, attempt]) {
  const numeric = (name, placeholder) => h("input", { name, placeholder, inputmode: "numeric", autocomplete: "off" });
  const hasTasks = env.splits.length > 0;
  const labelled = [
    ["Seed", numeric("seed", "random")],
    hasTasks && ["Split", select({ name: "split" }, [["", "default"], ...env.splits])],
    hasTasks && ["Task index", numeric("task_index", "by seed")],
    ...presets.map(({ label, name, options }) => [label, select({ name }, options)]),
  ].filter(Boolean);
  const controls = labelled.map(([, control]) => drafts.bind(control));
  const others = drafts.bind(h("input", { name: "others", class: "code", placeholder: "{}", autocomplete: "off", spellcheck: "false", oninput: yieldToOthers }));

  function readOthers() {
    const options = parseField("Other options", others.value.trim() || "{}");
    if (!isObject(options)) throw new Error("Other options must be a JSON object.");
    return options;
  }

  // The JSON wins, and a field that it overrides says so.
  function yieldToOthers() {
    let named = {};
    try {
      named = readOthers();
    } catch {} // it is still being typed
    for (const control of controls) {
      control.disabled = Object.hasOwn(named, control.name);
      control.title = control.disabled ? "The other options set this." : "";
    }
  }

  function read() {
    const valueOf = (control) => (control.inputMode === "numeric" ? numberOrText(control.value) : control.value);
    const given = controls.filter(({ value }) => value.trim() !== "").map((control) => [control.name, valueOf(control)]);
    return JSON.stringify({ ...(env.renders && { render: true }), ...Object.fromEntries(given), ...readOthers() });
  }

  function show({ episode_id, ...options }) {
    for (const control of controls) {
      const value = options[control.name] ?? "";
      const text = typeof value === "string" ? value : JSON.stringify(value);
      const fits = !control.options || [...control.options].some((option) => option.value === text);
      enter(control, fits ? text : "");
      if (fits) delete options[control.name];
    }
    enter(others, Object.keys(options).length > 0 ? JSON.stringify(options) : "");
  }

  yieldToOthers();
  const element = form({ id: "reset", class: "card stack", "aria-label": "New episode" }, () => attempt(() => reset(read())),
    h("div", { class: "toolbar" },
      labelled.map(([label, control]) => field(label, control)),
      field("Other options, as JSON", others),
      h("button", { class: "primary" }, "New episode")),
    error);
  return { element, show };
}
