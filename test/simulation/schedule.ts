// One seed's schedule: a storm of forks, faults and crashes, then a calm in which everything must catch up.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { identityOf } from "../../src/manifest/project.js";
import { rowToJson } from "../../src/rows/json.js";
import { createRpcSource } from "../../src/sources/rpc/index.js";
import { CheckpointFolder } from "../../src/stream/checkpoints/folder.js";
import { FinalState } from "../../src/stream/directory/final-state.js";
import { readStateSlowly } from "../../src/stream/directory/open.js";
import { replayRange } from "../../src/stream/replay.js";
import { readSnapshots, snapshotLines } from "../../src/stream/snapshot.js";
import { silentLog } from "../../src/support/log.js";
import { TestNode } from "../support/node.js";
import { connectTo, VirtualClock } from "../support/virtual.js";
import { bazaar } from "./bazaar.js";
import { Chain } from "./chain.js";
import { checkProgress, hasCaughtUp } from "./checkers/progress.js";
import { Dice } from "./dice.js";
import { Life } from "./life.js";
import { morpho } from "./morpho.js";
import { Providers } from "./providers.js";
import { FaultySink } from "./sink.js";

const SCRATCH = existsSync("/dev/shm") ? "/dev/shm" : tmpdir();
const MORPHO_SHARE = 0.03;
/** Longer than the longest timeout of a request. */
const CATCH_UP_SECONDS = 180;

/** Throws what a checker finds. `onEvent` gets a line for all that happens, and the same lines for the same seed. */
export async function simulate(seed, onEvent = undefined) {
  const [dice, clock] = [new Dice(Math.imul(seed, 0x9e3779b1)), new VirtualClock(seed)];
  const startedAt = clock.now();
  const trace = (who, what) =>
    onEvent?.(`${clock.now() - startedAt} ${who}: ${what.replace(/"stream_id":"[^"]*",/, "")}`);
  const depth = dice.pick([0, 1, 3, 3, 6, 6, 12]);
  const protocol = await (dice.chance(MORPHO_SHARE) ? morpho : bazaar)(dice.split(), dice.maybe(0.3, depth));
  const chain = new Chain({ protocol, depth, dice: dice.split(), clock });
  const folder = mkdtempSync(join(SCRATCH, "blockrows-simulation-"));
  const schedule = new Schedule({ chain, dice, clock, trace, folder });
  try {
    await schedule.play();
  } finally {
    schedule.life?.stop();
    await clock.run(Promise.allSettled([schedule.life?.ended]));
    rmSync(folder, { recursive: true, force: true });
  }
}

class Schedule {
  isCalm = false;

  constructor(world) {
    const { dice } = Object.assign(this, world);
    this.providers = new Providers({ ...world, dice: dice.split() });
    this.sinks = Array.from(
      { length: dice.between(1, 3) },
      (_, i) => new FaultySink(`sink ${i}`, { ...world, dice: dice.split() }),
    );
    this.settings = {
      blockMs: dice.pick([300, 700, 1500]),
      forkRate: dice.pick([0.1, 0.3, 0.6]),
      pollIntervalMs: dice.pick([250, 500, 1000]),
      crossCheck: dice.chance(0.2),
      maxBacklog: dice.maybe(0.4, dice.between(1, 15)),
    };
  }

  async play() {
    const { chain, clock, dice } = this;
    this.trace("settings", JSON.stringify({ ...this.settings, depth: chain.depth, manifest: chain.protocol.manifest }));
    for (const [host, { faults }] of Object.entries(this.providers.nodes)) this.trace(host, JSON.stringify(faults));
    for (const { options } of this.sinks)
      this.trace("plan", JSON.stringify({ ...options, tables: options.tables.map(({ name }) => name) }));

    const weather = this.#weather(dice.split());
    do {
      const sinks = this.sinks.filter(() => dice.chance(0.75));
      await this.#start({
        sinks: sinks.length > 0 ? sinks : [dice.pick(this.sinks)],
        steps: 1 + Math.floor(dice.next() ** 2 * 500),
        newStream: dice.chance(0.05),
      });
      await clock.run(Promise.race([this.life.ended, weather]));
    } while (this.life.crashed);

    // No restart here, which could hide that a process is stuck.
    for (let seconds = 0; seconds < CATCH_UP_SECONDS && !hasCaughtUp(chain, this.life.sinks); seconds++)
      await clock.run(Promise.race([this.life.ended, clock.sleep(1000)]));
    this.life.stop();
    await clock.run(this.life.ended);
    checkProgress(chain, this.life.sinks);

    // The last run has every sink, ends by itself, and makes all of the storm final.
    chain.grow(chain.depth + 1);
    await this.#start({ sinks: this.sinks, to: chain.finalized });
    await clock.run(this.life.ended, CATCH_UP_SECONDS * 1000);
    this.#takeSnapshots(this.life.directory);
    const replayed = await this.#replay();
    for (const { streams, current } of this.sinks) {
      for (const checker of streams.values()) checker.checkClaims();
      current.checkEnd(replayed);
    }
  }

  /** Moves the chain until the storm is over, then far enough for one branch to win and every stream to open. */
  async #weather(dice) {
    const { chain, clock, providers, settings } = this;
    const moved = () => this.trace("chain", `${chain.head.number} ${chain.head.hash}, final ${chain.finalized}`);
    for (let moves = dice.between(4, 16); moves > 0; moves--) {
      await clock.sleep(dice.between(settings.blockMs / 2, 1.5 * settings.blockMs));
      chain.move(settings.forkRate);
      providers.stir();
      moved();
    }
    await clock.sleep(settings.blockMs);
    this.isCalm = true;
    providers.calm();
    for (const sink of this.sinks) sink.faultRate = 0;
    const { deploymentBlock } = chain.protocol.project;
    const lastStart = Math.max(deploymentBlock, ...this.sinks.map(({ options }) => options.from ?? 0));
    const highest = Math.max(...Array.from(chain.blocks.values(), ({ number }) => number));
    chain.grow(Math.max(highest + 1, lastStart + chain.depth) - chain.head.number);
    moved();
  }

  async #start(job) {
    const checkpointDir = join(this.folder, "checkpoints");
    const directory = this.life?.directory ?? join(this.folder, "state");
    if (this.life) {
      this.#takeSnapshots(directory);
      if (this.dice.chance(0.2)) await this.#writeCheckpoint(directory, checkpointDir);
      if (!this.isCalm) await this.clock.run(this.clock.sleep(this.dice.pick([0, 100, 3000])));
    }
    this.trace("process", `starts with ${job.sinks.map(({ options }) => options.name)}${job.newStream ? " anew" : ""}`);
    this.life = new Life(this, { ...job, directory, checkpointDir });
  }

  #takeSnapshots(directory) {
    for (const snapshot of readSnapshots(directory, this.clock.now())) {
      const { streams } = this.sinks.find(({ options }) => options.name === snapshot.name);
      const [, ...messages] = Array.from(snapshotLines([snapshot]), (line) => JSON.parse(line));
      streams.get(snapshot.head.streamId)?.snapshot(snapshot.head, messages);
    }
  }

  async #writeCheckpoint(directory, folder) {
    const { project } = this.chain.protocol;
    await readStateSlowly(directory, async (database) => {
      const checkpoint = new FinalState(database, project.tables).checkpoint();
      if (checkpoint) await new CheckpointFolder(folder, identityOf(project)).add(checkpoint);
    });
  }

  /** The rows of the whole chain, from a node that has no faults and has made it all final. */
  async #replay() {
    const { chain, clock } = this;
    const { protocol } = chain;
    const project = { ...protocol.project, manifest: { ...protocol.project.manifest, finality: 0 } };
    const nodes = { clean: new TestNode(protocol, {}, chain.head) };
    const job = { project, clock, log: silentLog, signal: new AbortController().signal };
    const source = createRpcSource({ ...job, urls: ["http://clean/"], connect: connectTo(nodes, clock) });
    const messages = [];
    const write = async ({ commits }) => {
      for (const row of commits.flatMap(({ rows }) => rows))
        messages.push({ table: row.table.name, row: JSON.parse(rowToJson(row, protocol.manifest)) });
    };
    const sink = { name: "replay", tables: project.tables, open: async () => ({ write, close: async () => {} }) };
    await clock.run(replayRange({ ...job, source, sinks: [sink], from: 0, to: chain.head.number }));
    await source.close();
    return messages;
  }
}
