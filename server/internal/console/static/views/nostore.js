// Stands in for the views that need a store.

import { h } from "../dom.js";
import { card, empty } from "../widgets.js";
import { heading } from "./heading.js";

export const noStoreView = (env, view) =>
  h("div", { class: "page" }, heading(env, view),
    card(null, empty("This server records no episodes", "Start it with ", h("code", {}, "--store episodes.db"), " to plot rewards, compare rollouts and fork them.")));
