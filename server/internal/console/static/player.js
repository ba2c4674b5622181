// The episode that the user is playing. It has a session only while it goes on.

import { parse } from "./json.js";
import { Session } from "./session.js";
import { stepOfReply } from "./steps.js";

export class Player {
  steps = [];
  state;
  /** The id in the store of the episode that this one is a fork of. */
  parent;
  /** The request that has no reply yet, as {kind, text}. */
  running = null;
  /** Why the episode can't go on, if it has lost its session. */
  loss = null;

  #env;
  #onChange;
  #session = null;
  #seq = 0;
  #turn = Promise.resolve();

  constructor(env, onChange) {
    this.#env = env;
    this.#onChange = onChange;
  }

  get isPlaying() {
    return this.#session !== null && this.steps.length > 0 && !this.steps.at(-1).done;
  }

  get isOffline() {
    return this.#session?.isOffline ?? false;
  }

  /** What resume needs to go on after a reload. */
  get snapshot() {
    const { steps, parent, running, loss } = this;
    return { sessionID: this.#session?.id, seq: this.#seq, steps, parent, running, loss };
  }

  /** Goes on from a snapshot or a fork. A request that was running is sent again, and the server runs it only once. */
  resume({ sessionID, seq = 0, steps, parent, running = null, loss = null }) {
    Object.assign(this, { steps, parent, loss });
    if (sessionID) this.#open(sessionID, seq);
    return this.#inTurn(async () => {
      if (sessionID && running) await this.#send(running.kind, running.text);
      else if (this.isPlaying) this.state = await this.#session.ask("state").then(({ type, data }) => (type === "state" ? data : undefined), () => undefined);
    });
  }

  /** Starts an episode. Like step, it takes JSON text, and throws if the request is refused. */
  reset(options) {
    return this.#inTurn(() => {
      if (!this.#session) this.#open();
      return this.#send("reset", options);
    });
  }

  /** Takes an action, unless one that was queued before it has ended the episode. */
  step(action) {
    return this.#inTurn(() => this.isPlaying && this.#send("step", action));
  }

  /** Ends the episode as a trainer does when the policy stops, so that it gets its final rewards. */
  truncate() {
    return this.#inTurn(() => this.isPlaying && this.#send("truncate", "{}"));
  }

  /** Gives up the session. why is shown if its episode was not over. */
  async leave(why) {
    const session = this.#session;
    if (this.isPlaying) this.loss = why;
    this.#session = null;
    this.#onChange();
    await session?.close();
  }

  #open(id, seq = 0) {
    const onChange = () => {
      if (session !== this.#session) return;
      if (session.ending) this.leave(session.ending);
      else this.#onChange();
    };
    const session = new Session(this.#env, id, onChange);
    [this.#session, this.#seq] = [session, seq];
  }

  #inTurn(work) {
    const result = this.#turn.then(work).finally(() => {
      this.running = null;
      this.#onChange();
    });
    this.#turn = result.catch(() => {}).then(() => this.isPlaying || this.leave()); // the caller reports the error
    return result;
  }

  // Nothing changes until the last reply has come, so a snapshot never holds half a step.
  async #send(kind, text) {
    const session = this.#session;
    this.running = { kind, text };
    this.#onChange();
    const reply = await session.ask(kind, text, this.#seq + 1).catch((error) => {
      if (kind === "reset" || !this.loss) throw error;
    });
    if (!reply) return; // loss says why
    const state = reply.type === "error" ? null : await session.ask("state").catch(() => null);
    this.#seq = reply.seq ?? this.#seq;
    this.running = null;
    if (reply.type === "error" && !reply.data.fault) throw new Error(`Refused, and not counted: ${reply.data.message}`);

    if (kind === "reset") Object.assign(this, { steps: [], parent: undefined, loss: session.ending });
    const step = stepOfReply(kind, parse(text), reply);
    this.state = state?.type === "state" ? state.data : undefined;
    // Only the state has the true count: code may take many steps in one action.
    step.number = this.state?.step_count ?? (this.steps.at(-1)?.number ?? 0) + (step.kind === "step" ? 1 : 0);
    this.steps.push(step);
    if (state?.type === "error" && state.data.fault && !step.done) this.steps.push({ ...stepOfReply("fault", undefined, state), number: step.number });
  }
}
