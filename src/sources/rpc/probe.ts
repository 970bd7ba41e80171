import type { LogFilter } from "../../extract/extractor.js";
import type { Heights } from "../source.js";
import { hex, orFailure, resultOf, toQuantity } from "./answers.js";
import { asFailure, Failure } from "./failure.js";
import { Heads } from "./heads.js";
import { createPool } from "./index.js";
import { LogReader } from "./log-reader.js";
import type { RpcOptions } from "./options.js";
import type { Pool } from "./pool.js";
import { Scope } from "./scope.js";
import type { RpcCall } from "./wire.js";

/** Some backends behind one address may keep more state than others. */
const STATE_TRIES = 3;
const NOTHING = { addresses: [`0x${"0".repeat(39)}1`], topics: undefined, anyEmitterTopics: [] };

export interface LogSample {
  /** How many of the blocks asked for one request could take. */
  readonly blocks: number;
  readonly logs: number;
  readonly bytes: number;
  /** Blocks whose logs carry no timestamp, and so cost a header. */
  readonly undated: number;
  readonly seconds: number;
}

/** Asks one endpoint what `blockrows doctor` wants to know, with the source's own retries and reading of refusals. */
export class Probe {
  readonly #pool: Pool;
  readonly #heads: Heads;
  readonly #logs: LogReader;
  readonly #open: Scope;

  constructor(options: RpcOptions, signal: AbortSignal) {
    this.#open = new Scope(signal);
    this.#pool = createPool(options);
    this.#heads = new Heads(this.#pool);
    this.#logs = new LogReader(this.#pool, this.#heads);
  }

  get label(): string {
    return this.#pool.lead.label;
  }

  /** The most calls that it takes in a request, as far as is known. */
  get batchSize(): number {
    return this.#pool.lead.batch.value;
  }

  /** Throws for another chain's id. */
  heights(): Promise<Heights> {
    return this.#heads.heights(this.#open.signal);
  }

  /** Gives nothing where the node has pruned the block's state. */
  async hasCode(address: string, block: number | "latest"): Promise<boolean | undefined> {
    const job = { signal: this.#open.signal };
    const tag = block === "latest" ? block : toQuantity(block);
    const call: RpcCall = ["eth_getCode", address, tag];
    return this.#pool.run(job, async (endpoint, failures) => {
      const { results } = await endpoint.send([call], job).catch((error) => ({ results: [asFailure(error)] }));
      const code = orFailure(() => hex(resultOf(results[0]), "code"));
      if (!(code instanceof Failure)) return code !== "0x";
      if (code.kind === "missing_state" && failures + 1 >= STATE_TRIES) return undefined;
      throw code;
    });
  }

  /** The most blocks of the range that one request may span. It asks for an address that has no logs. */
  async rangeLimit(from: number, to: number): Promise<number> {
    return (await this.sample(NOTHING, from, to)).blocks;
  }

  async sample(filter: LogFilter, from: number, to: number): Promise<LogSample> {
    const span = { from, to };
    let startedAt = performance.now();
    const onShrink = () => {
      startedAt = performance.now();
    };
    const { blocks } = await this.#logs.range({ filter, span, onShrink, final: true, signal: this.#open.signal });
    return {
      seconds: (performance.now() - startedAt) / 1000,
      blocks: span.to - from + 1,
      logs: blocks.reduce((sum, { logs }) => sum + logs.length, 0),
      bytes: JSON.stringify(blocks).length,
      undated: blocks.filter(({ timestamp }) => timestamp === undefined).length,
    };
  }

  close(): void {
    this.#open.end();
    this.#pool.lead.wire.transport.close();
  }
}
