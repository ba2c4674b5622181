// The episode that the user is playing.

import { parse } from "./json.js";
import { Socket } from "./socket.js";
import { stepOfReply } from "./steps.js";

export class Player {
  #env;
  #socket;
  #onChange;
  #turn = Promise.resolve();
  #closed = false;

  /** With fork, {sessionID, steps}, it goes on from those steps. */
  constructor(env, onChange, fork) {
    this.#env = env;
    this.#onChange = onChange;
    this.#socket = new Socket(env, fork?.sessionID);
    this.steps = fork?.steps ?? [];
    this.state = undefined;
  }

  get isPlaying() {
    return this.steps.length > 0 && !this.steps.at(-1).done;
  }

  tools() {
    return this.#inTurn(async () => {
      const { type, data } = await this.#socket.ask("step", `{"type":"list_tools"}`);
      if (type === "error") throw new Error(`The tools could not be listed: ${data.message}`);
      return data.observation.tools;
    });
  }

  /** Starts an episode. Like step, it takes JSON text, and throws if the request is refused. */
  reset(options) {
    return this.#inTurn(() => {
      if (this.#socket.isClosed && !this.#closed) this.#socket = new Socket(this.#env);
      return this.#send("reset", options);
    });
  }

  /** Takes an action, unless one that was queued before it has ended the episode. */
  step(action) {
    return this.#inTurn(() => this.isPlaying && this.#send("step", action));
  }

  close() {
    this.#closed = true;
    this.#socket.close();
  }

  #inTurn(work) {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {}); // the caller reports it
    return result;
  }

  async #send(kind, text) {
    const request = parse(text);
    const reply = await this.#socket.ask(kind, text);
    if (reply.type === "error" && !reply.data.fault) throw new Error(`Refused, and not counted: ${reply.data.message}`);
    if (kind === "reset") this.steps = [];
    const step = stepOfReply(kind, request, reply);
    step.number = (this.steps.at(-1)?.number ?? 0) + (step.kind === "step" ? 1 : 0);
    this.steps.push(step);
    this.state = undefined;
    try {
      if (step.kind !== "fault") await this.#readState(step);
    } finally {
      this.#onChange();
    }
  }

  // Only the state has the true count: code may take many steps in one action.
  async #readState(step) {
    const reply = await this.#socket.ask("state");
    if (reply.type === "state") {
      this.state = reply.data;
      step.number = reply.data.step_count;
    } else if (reply.data.fault && !step.done) {
      this.steps.push({ ...stepOfReply("fault", undefined, reply), number: step.number });
    }
  }
}
