// The server's HTTP routes. They are relative to the page, so any path prefix works.

import { hrefOf } from "./address.js";
import { parse } from "./json.js";
import { askForToken, token } from "./token.js";

export const urlOf = (path) => new URL(`./${path}`, location.href);

export async function getText(path, init = {}) {
  for (;;) {
    const sent = token();
    const response = await fetch(urlOf(path), { ...init, cache: "no-store", headers: sent ? { Authorization: `Bearer ${sent}` } : {} })
      .catch(() => Promise.reject(new Error("The server can't be reached.")));
    const body = await response.text();
    if (response.ok) return body;
    if (response.status !== 401) throw new Error(detailOf(response, body));
    if (token() === sent) await askForToken(sent && detailOf(response, body));
  }
}

/** Gets the text of a route that is always quick, and takes three seconds of silence for a hung server. */
export async function getSoon(path) {
  const signal = AbortSignal.timeout(3000);
  try {
    return await getText(path, { signal });
  } catch (error) {
    throw signal.aborted ? new Error("The server doesn't answer.") : error;
  }
}

/** Gets JSON. Members of query that are empty are left out. */
export const get = async (path, query) => parse(await getText(hrefOf(path, query)));

/** Is get for a reply in which every number is a count or a reward, to be reckoned with however large it is. */
export const getFigures = async (path, query, signal) => JSON.parse(await getText(hrefOf(path, query), { signal }));

export const post = async (path, body) => parse(await getText(path, { method: "POST", body: JSON.stringify(body) }));

function detailOf(response, body) {
  try {
    const { message, detail } = JSON.parse(body);
    return (message ?? detail).toString();
  } catch {
    return `The server answered with status ${response.status}.`; // from a proxy, most likely
  }
}
