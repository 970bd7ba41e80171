// The start of the Morpho recording as a chain that forks. Its truth is a plain fold, which other tests hold to the getters.
import { foldChain, projectOf } from "../support/fold.js";
import { childOf } from "../support/node.js";
import { loadRecording } from "../support/recording.js";
import { columnsOf } from "./checkers/rows.js";

const BLOCKS = 120;
let loading;

async function load() {
  const recording = loadRecording("morpho");
  const { messages } = await foldChain({ ...recording, blocks: recording.blocks.slice(0, BLOCKS) });
  const rows = Array.from({ length: BLOCKS }, () => []);
  for (const { table, row } of messages)
    rows[row.block_num].push({ table, key: row.ordering_key, columns: columnsOf(row) });
  return { recording, rows };
}

export async function morpho(dice, finality) {
  loading ??= load();
  const { recording, rows } = await loading;
  const manifest = { ...recording.manifest, finality };
  return {
    manifest,
    project: projectOf(manifest),
    hasFreshTimestamps: false,
    answer: recording.answer,
    isFinished: () => false,
    /** Empty blocks in between make the branches differ. */
    blockAfter(parent, salt) {
      const next = parent ? parent.source + 1 : 0;
      const isEmpty = parent && (next >= BLOCKS || dice.chance(0.15));
      return { ...childOf(parent, isEmpty ? null : recording.blocks[next], salt), rows: isEmpty ? [] : rows[next] };
    },
  };
}
