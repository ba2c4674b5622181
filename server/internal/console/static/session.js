// A session that outlives its sockets. docs/episodes.md has the rules for resuming.

import { getSoon, getText } from "./api.js";
import { Socket } from "./socket.js";

// In milliseconds.
const retryPause = 500;
const probePause = 1000;
const resendAfter = 20_000; // the socket may have died in silence, and asking again is harmless

const policyViolation = 1008;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Session {
  /** Whether the server is out of reach for now. */
  isOffline = false;
  /** Why the session is over, once it is. */
  ending = null;

  #env;
  #onChange;
  #socket;
  #replies = 0;
  #next = Promise.withResolvers(); // gives the socket to ask, or null once the session is over

  /** Opens a session, or resumes the one with id. onChange follows each change of isOffline or ending. */
  constructor(env, id, onChange) {
    this.#env = env;
    this.id = id;
    this.#onChange = onChange;
    this.#stayConnected();
    this.#probe();
  }

  /** Gives the reply to a request, however many sockets that takes. One that changes anything needs a seq. It throws once the session is over. */
  async ask(type, data, seq) {
    for (;;) {
      const socket = await this.#next.promise;
      if (this.ending) throw new Error(this.ending);
      const timer = setTimeout(() => socket.drop(), resendAfter);
      const reply = await socket.ask(type, data, seq);
      clearTimeout(timer);
      if (reply) this.#replies++;
      if (reply?.type === "error" && reply.data.code === "SESSION_ERROR") this.#end(reply.data.message);
      else if (reply) return reply;
    }
  }

  /** Ends the session, and waits a moment for its slot to be free. */
  async close() {
    if (this.ending) return;
    this.#end("it was closed");
    const socket = this.#socket;
    const leave = async () => {
      if ((await socket.opened) && socket.isOpen) await socket.ask("close");
      else if (this.id) await getText(`${this.#env}/sessions/${this.id}`, { method: "DELETE" }).catch(() => {}); // then it ends when idle
    };
    await Promise.race([leave(), sleep(probePause)]);
  }

  async #stayConnected() {
    while (!this.ending) {
      const socket = (this.#socket = new Socket(this.#env, this.id));
      // A server that is shutting down accepts a socket too, so one counts only once it has answered or lasted.
      if ((await socket.opened) && !this.ending) await Promise.race([this.#greet(socket), sleep(retryPause)]);
      if (this.ending) return;
      this.#setOffline(!socket.isOpen && this.id !== undefined);
      const code = await socket.closed;
      if (this.ending) return;
      this.#next.resolve(socket); // whoever waits finds it closed, and comes back
      this.#next = Promise.withResolvers();
      if (!this.id) this.#end("The server can't be reached.");
      else if (code === policyViolation) this.#end("the server has ended it, or another client has taken it over");
      else await sleep(retryPause);
    }
  }

  // Asking for its id makes a session outlive the socket. On a resumed one, the reply waits for any step that is running.
  async #greet(socket) {
    const asked = socket.ask("session");
    const next = this.#next;
    if (this.id) next.resolve(socket);
    const reply = await asked;
    if (reply?.type === "session") {
      this.id = reply.data.session_id;
      next.resolve(socket);
    } else if (reply) {
      if (!this.id || reply.data.code === "SESSION_ERROR") this.#end(reply.data.message);
      socket.drop();
    }
  }

  // A page can't ping on a socket, and a slow step is no sign of a hung server.
  async #probe() {
    for (await sleep(probePause); !this.ending; await sleep(probePause)) {
      const replies = this.#replies;
      await getSoon("list_environments").catch(() => {
        if (this.ending || this.#replies > replies) return; // the socket has answered meanwhile
        this.#setOffline(true);
        this.#socket.drop();
      });
    }
  }

  #setOffline(isOffline) {
    if (this.isOffline === isOffline) return;
    this.isOffline = isOffline;
    this.#onChange();
  }

  #end(why) {
    if (this.ending) return;
    this.ending = why;
    this.isOffline = false;
    this.#next.resolve(null);
    this.#onChange();
  }
}
