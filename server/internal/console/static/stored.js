// A stored episode, whose steps are fetched as far as they are needed.

import { get } from "./api.js";
import { stepOfEntry } from "./steps.js";

export class StoredEpisode {
  steps = [];
  #nextOffset = 0;
  #loading = null;

  /** Resolves once it has its summary and its first steps. */
  static async open(env, id) {
    const episode = new StoredEpisode();
    episode.path = `episodes/${encodeURIComponent(id)}`;
    await episode.loadMore();
    if (episode.summary.env !== env.name) throw new Error(`Episode ${episode.summary.id} is of ${episode.summary.env}, not of ${env.name}.`);
    return episode;
  }

  get hasMore() {
    return this.#nextOffset !== null;
  }

  /** Calls that overlap share one request. */
  loadMore() {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = null)));
  }

  async loadUntil(isEnough) {
    while (this.hasMore && !isEnough(this.steps)) await this.loadMore();
  }

  async #load() {
    const { entries = [], next_offset: nextOffset, ...summary } = await get(this.path, { offset: this.#nextOffset, limit: 1000 });
    this.steps.push(...entries.map(stepOfEntry));
    this.summary = summary;
    this.#nextOffset = nextOffset;
  }
}
