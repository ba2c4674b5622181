// The top of an environment's pages.

import { h } from "../dom.js";

export function heading(env, current) {
  const tab = (view, label) => h("a", { href: `#/${view}/${env.name}`, "aria-current": view === current && "page" }, label);
  return h("header", { class: "heading" },
    h("h1", {}, env.name),
    h("p", { class: "muted" }, env.description),
    h("nav", { class: "tabs", "aria-label": env.name }, tab("play", "Play"), tab("episodes", "Episodes"), tab("tasks", "Tasks")));
}
