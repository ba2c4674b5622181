// What Play keeps across a reload, in the tab's session storage: the user's drafts, and the episode.

import { parse } from "./json.js";

const key = `gymd play for ${location.pathname}`; // one host may have several servers
const maxStepsSize = 2_000_000; // characters; browsers give a site about five million

// It is stored only while the page is gone, so a duplicate of the tab doesn't take over the session.
const kept = parse(sessionStorage.getItem(key) ?? "{}");
sessionStorage.removeItem(key);
const drafts = new Map(kept.drafts);

/** The episode from before the reload, as {env, ...snapshot}, if there was one. */
export const keptEpisode = kept.episode;

/** Stores the drafts and an episode, or as much of them as fits. */
export function keepForReload(episode) {
  for (const [room, texts] of [[maxStepsSize, [...drafts]], [0, [...drafts]], [0, []]]) {
    try {
      return sessionStorage.setItem(key, JSON.stringify({ drafts: texts, episode: episode && { ...episode, steps: abridged(episode.steps, room) } }));
    } catch {} // it is too large
  }
}

// The reset has the task, so it comes first, and then the newest steps.
function abridged(steps, room) {
  const whole = new Set([...steps.slice(0, 1), ...steps.slice(1).reverse()].filter((step) => (room -= JSON.stringify(step).length) >= 0));
  return steps.map((step) => (whole.has(step) ? step : { ...step, observation: undefined, metadata: { end_reason: step.metadata.end_reason }, isAbridged: true }));
}

/** Reads and writes the drafts of one form. */
export class Drafts {
  #scope;

  constructor(...scope) {
    this.#scope = scope;
  }

  within(name) {
    return new Drafts(...this.#scope, name);
  }

  get(name) {
    return drafts.get(JSON.stringify([...this.#scope, name]));
  }

  set(name, value) {
    drafts.set(JSON.stringify([...this.#scope, name]), value);
  }

  /** Gives a named control its draft, keeps what the user enters from then on, and returns the control. */
  bind(control) {
    const draft = this.get(control.name);
    if (draft !== undefined && (!control.options || [...control.options].some(({ value }) => value === draft))) control.value = draft;
    control.addEventListener("input", () => this.set(control.name, control.value));
    return control;
  }
}

/** Sets a control's value as if the user had entered it. */
export function enter(control, value) {
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}
