// One connection to /ws. Each request gets one reply, in order.

import { urlOf } from "./api.js";
import { parse } from "./json.js";
import { token } from "./token.js";

export class Socket {
  #socket;
  #closed = Promise.withResolvers();
  #waiting = [];

  /** Opens a session, or takes over the one with sessionID. */
  constructor(env, sessionID) {
    const url = urlOf(`${env}/ws`);
    url.protocol = url.protocol.replace("http", "ws");
    if (sessionID) url.search = new URLSearchParams({ session_id: sessionID, takeover: 1 });
    this.#socket = new WebSocket(url, token() ? ["gymd", `bearer.${base64url(token())}`] : []);
    this.#socket.onmessage = ({ data }) => this.#waiting.shift()?.(parse(data));
    this.#socket.onclose = ({ code }) => this.#closed.resolve(code);
    /** Gives the code with which it was closed, if there is one. */
    this.closed = this.#closed.promise;
    /** Gives whether it could connect. */
    this.opened = new Promise((resolve) => {
      this.#socket.onopen = () => resolve(true);
      this.closed.then(() => resolve(false));
    });
    this.closed.then(() => this.#waiting.splice(0).forEach((resolve) => resolve(null)));
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  /** Sends a request, and gives its reply, or null if the socket closes first. data is JSON text, which goes out as it is. */
  async ask(type, data = "null", seq = undefined) {
    if (!this.isOpen) return this.closed.then(() => null);
    this.#socket.send(`{"type":"${type}",${seq ? `"seq":${seq},` : ""}"data":${data}}`);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Gives it up at once, since a browser waits long for a hung server to agree. */
  drop() {
    this.#socket.close();
    this.#closed.resolve();
  }
}

const base64url = (text) => btoa(text).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
