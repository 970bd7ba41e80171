// A short history of the real Morpho contracts, served from memory, with one reorg near its end.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { gunzipSync } from "node:zlib";
import { Extractor } from "../extract/extractor.js";
import { Facts } from "../extract/facts.js";
import type { ManifestInput } from "../manifest/parse.js";
import type { Project } from "../manifest/project.js";
import type { RawLog } from "../modules/kit/contract.js";
import { callKey } from "../modules/kit/reading.js";
import type { Source } from "../sources/source.js";

interface SampleBlock {
  readonly timestamp: number;
  readonly logs: readonly RawLog[];
  readonly answers: Readonly<Record<string, string>>;
}

interface Sample {
  readonly manifest: ManifestInput;
  readonly firstBlock: number;
  readonly blocks: readonly SampleBlock[];
}

/** Both branches start at this block. The first has two blocks, and the winner mines the second one's logs a block later. */
export const FORK_BLOCK = 190;
export const LAST_BLOCK = FORK_BLOCK + 2;

export function loadSample(): Sample {
  const path = createRequire(import.meta.url).resolve("#samples/morpho.json.gz");
  return JSON.parse(gunzipSync(readFileSync(path)).toString());
}

/** The chain's moves, each a run of blocks that ends at the new head. */
function movesOf({ firstBlock, blocks }: Sample) {
  const mine = (number: number, branch: string, recorded: number, isEmpty = false) => {
    const { timestamp, logs, answers } = blocks[recorded - firstBlock] as SampleBlock;
    const hash = `0x${createHash("sha256").update(`${branch} ${number}`).digest("hex")}`;
    return { header: { number, hash, timestamp }, logs: isEmpty ? [] : logs, answers };
  };
  const history = Array.from({ length: FORK_BLOCK - firstBlock }, (_, i) =>
    mine(firstBlock + i, "main", firstBlock + i),
  );
  return [
    history,
    [mine(FORK_BLOCK, "orphan", FORK_BLOCK)],
    [mine(FORK_BLOCK + 1, "orphan", FORK_BLOCK + 1)],
    [mine(FORK_BLOCK, "main", FORK_BLOCK), mine(FORK_BLOCK + 1, "main", FORK_BLOCK, true)],
    [mine(LAST_BLOCK, "main", FORK_BLOCK + 1)],
  ];
}

export function sampleSource(sample: Sample, project: Project, pause: () => Promise<void>): Source {
  return {
    heights: async () => ({ head: FORK_BLOCK - 1, finalized: FORK_BLOCK - 1 }),
    async *read() {
      const extractor = new Extractor(project, new Facts());
      for (const move of movesOf(sample)) {
        const head = move.at(-1)?.header.number ?? 0;
        const keep = head - move.length;
        const blocks = await extractor.extract(keep, {
          blocks: async () => move,
          call: async (calls) =>
            calls.map((call) => move[call.block.number - keep - 1]?.answers[callKey(call)] ?? null),
        });
        yield { keep, blocks, head, finalized: head === LAST_BLOCK ? head : FORK_BLOCK - 1 };
        await pause();
      }
    },
    async close() {},
  };
}
