// A session on /ws. Each request gets one reply, in order.

import { urlOf } from "./api.js";
import { parse } from "./json.js";
import { token } from "./token.js";

const lost = () => new Error("The connection has closed, and the session with it. Start a new episode to go on.");

export class Socket {
  #socket;
  #opened;
  #waiting = [];

  /** Opens a session, or attaches to the one with sessionID. */
  constructor(env, sessionID) {
    const url = urlOf(`${env}/ws`);
    url.protocol = url.protocol.replace("http", "ws");
    if (sessionID) url.searchParams.set("session_id", sessionID);
    this.#socket = new WebSocket(url, token() ? ["gymd", `bearer.${base64url(token())}`] : []);
    this.#opened = new Promise((resolve) => {
      this.#socket.onopen = resolve;
      this.#socket.onclose = () => {
        resolve();
        for (const { reject } of this.#waiting.splice(0)) reject(lost());
      };
    });
    this.#socket.onmessage = ({ data }) => this.#waiting.shift()?.resolve(parse(data));
  }

  get isClosed() {
    return this.#socket.readyState > WebSocket.OPEN;
  }

  /** Sends a request and returns the reply. data is JSON text, which goes out as it is. */
  async ask(type, data = "null") {
    await this.#opened;
    if (this.isClosed) throw lost();
    this.#socket.send(`{"type":"${type}","data":${data}}`);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** Ends the session. A fork's would otherwise hold its slot until the idle timeout. */
  async close() {
    await this.#opened;
    if (!this.isClosed) this.#socket.send(`{"type":"close"}`);
  }
}

const base64url = (text) => btoa(text).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
