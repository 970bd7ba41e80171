import { messageToJson } from "../../src/rows/json.js";
import { messagesOf } from "../../src/rows/message.js";
import { sleep } from "../../src/support/clock.js";
import { TransientError } from "../../src/support/errors.js";
import { StreamChecker } from "./checkers/stream.js";

/** A destination that outlives the processes that write to it. All that lands goes to its stream's checker. */
export class FaultySink {
  /** By stream id. */
  streams = new Map();
  /** The checker of the stream that was opened last. */
  current;

  constructor(name, { chain, dice, clock, trace }) {
    Object.assign(this, { chain, dice, clock, trace });
    const { tables } = chain.protocol.project;
    this.options = {
      name,
      tables: dice.chance(0.3) ? [dice.pick(tables)] : tables,
      finalOnly: dice.chance(0.35),
      defaultFrom: dice.chance(0.3) ? "latest" : "deployment",
      from: dice.maybe(0.25, dice.below(chain.head.number + 6)),
    };
    this.faultRate = dice.pick([0, 0.1, 0.4]);
  }

  /** For one process. Nothing that it does after its crash has any effect. */
  planFor(life) {
    const open = async ({ stream: { id }, signal }) => {
      if (this.dice.chance(this.faultRate)) throw new TransientError("Cannot open.");
      if (!this.streams.has(id)) this.streams.set(id, new StreamChecker(this.chain, this.options));
      const checker = this.streams.get(id);
      if (!life.crashed) this.current = checker;
      return {
        write: (batch) => this.#write(batch, checker, life, signal),
        announce: async (head) => life.witness(() => checker.head(head)),
        close: async () => {},
      };
    };
    return { ...this.options, open };
  }

  async #write(batch, checker, life, signal) {
    const { dice, chain } = this;
    const fault = dice.maybe(this.faultRate, dice.pick(["stall", "refuse", "tear", "unacknowledged"]));
    life.step();
    if (fault === "stall") await sleep(this.clock, dice.below(6000), signal);
    if (fault === "refuse") throw new TransientError("Refused.");
    const lines = Array.from(messagesOf(batch), (message) => messageToJson(message, chain.protocol.manifest));
    life.witness(() => {
      const landed = fault === "tear" ? lines.slice(0, dice.below(lines.length)) : lines;
      for (const line of landed) this.trace(this.options.name, line);
      this.trace(this.options.name, `through ${batch.through}, final ${batch.finalized}, ${fault ?? "acknowledged"}`);
      for (const line of landed) checker.message(line);
      if (fault !== "tear") checker.progress(batch);
    });
    life.step();
    if (fault === "tear" || fault === "unacknowledged") throw new TransientError("The connection broke.");
  }
}
