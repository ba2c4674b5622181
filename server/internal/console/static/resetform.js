// The options of a new episode.

import { form, h } from "./dom.js";
import { isObject, parseField } from "./json.js";
import { numberOrText } from "./schemaform.js";
import { errorSlot, field, select } from "./widgets.js";

/** presets maps an option's name to the values that it may have. reset takes the options as JSON text. */
export function resetForm(env, presets, reset) {
  const numeric = (name, placeholder) => h("input", { name, placeholder, inputmode: "numeric", autocomplete: "off" });
  const hasTasks = env.splits.length > 0;
  const controls = [
    ["Seed", numeric("seed", "random")],
    hasTasks && ["Split", select({ name: "split" }, [["", "default"], ...env.splits])],
    hasTasks && ["Task index", numeric("task_index", "by seed")],
    ...presets.map(({ label, name, options }) => [label, select({ name }, options)]),
  ].filter(Boolean);
  const others = h("input", { name: "others", class: "code", placeholder: "{}", autocomplete: "off", spellcheck: "false" });

  function read() {
    const rest = parseField("Other options", others.value.trim() || "{}");
    if (!isObject(rest)) throw new Error("Other options must be a JSON object.");
    const given = controls.map(([, control]) => control).filter(({ value }) => value.trim() !== "");
    const valueOf = (control) => (control.inputMode === "numeric" ? numberOrText(control.value) : control.value);
    return JSON.stringify({ ...(env.renders && { render: true }), ...rest, ...Object.fromEntries(given.map((control) => [control.name, valueOf(control)])) });
  }

  const [error, attempt] = errorSlot();
  return form({ id: "reset", class: "card stack", "aria-label": "New episode" }, () => attempt(() => reset(read())),
    h("div", { class: "toolbar" },
      controls.map(([label, control]) => field(label, control)),
      field("Other options, as JSON", others),
      h("button", { class: "primary" }, "New episode")),
    error);
}
