// What a page shows is in the query of its URL's fragment, so that a reload, Back and a shared link all keep it.

const rewriteInterval = 150; // ms; browsers ignore a page that rewrites its URL as often as a held key repeats

/** Members of query that are empty are left out. */
export function hrefOf(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return given.size > 0 ? `${path}?${given}` : path;
}

function read() {
  const [path, ...query] = location.hash.split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** One visit to a page, which lasts until signal is aborted. */
export class Address {
  /** A page may set this, to be called in place of being built anew when only its query changes. */
  onChange = null;
  /** A page may set this, to be called once it is in the document. */
  onShown = null;

  #timer = null;
  #isAhead = false; // of the URL

  constructor(signal) {
    Object.assign(this, read(), { signal });
    addEventListener("click", () => this.#write(), { signal }); // before a link is followed
    signal.addEventListener("abort", () => (this.#isAhead = false));
  }

  /** Returns a link to this page with some members of its query changed. */
  with(changes) {
    return hrefOf(this.path, { ...this.query, ...changes });
  }

  /** Changes the query as a link would, so that Back undoes it. If that changes nothing, the page is refreshed. */
  go(changes) {
    this.#write();
    if (this.with(changes) === this.with({})) this.onChange?.();
    else location.hash = this.with(changes);
  }

  /** Notes a change that the page has already made, such as the chosen row. It adds nothing to the history. */
  note(changes) {
    Object.assign(this.query, changes);
    this.#isAhead = true;
    if (this.#timer === null) this.#write();
  }

  /** Takes over a new URL, and returns false if that needs a new page. */
  follow() {
    const { path, query } = read();
    if (path !== this.path || !this.onChange) return false;
    this.query = query;
    this.#isAhead = false;
    this.onChange();
    return true;
  }

  #write() {
    clearTimeout(this.#timer);
    this.#timer = null;
    if (!this.#isAhead || read().path !== this.path) return;
    this.#isAhead = false;
    history.replaceState(null, "", this.with({}));
    this.#timer = setTimeout(() => this.#write(), rewriteInterval);
  }
}
