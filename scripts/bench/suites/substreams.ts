// What the package costs a block and a log, and a replay from its records against one from RPC.
// `tsx scripts/bench/suites/substreams.ts PART…` runs some of blocks, journal and replay. The first needs ../shared.
import { measureBlocks, measureJournal } from "../substreams/package.js";
import { compareReplays } from "../substreams/replay.js";

const PARTS = { blocks: measureBlocks, journal: measureJournal, replay: compareReplays };

const asked = process.argv.slice(2);
for (const [name, part] of Object.entries(PARTS)) if (asked.length === 0 || asked.includes(name)) await part();
