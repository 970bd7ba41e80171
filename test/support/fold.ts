// Runs extraction and the fold in this process, with no node, on a recording or on hand-built blocks.
import { encodeAbiParameters, encodeEventTopics, pad, toHex } from "viem";
import { Extractor } from "../../src/extract/extractor.js";
import { Facts } from "../../src/extract/facts.js";
import { Folder } from "../../src/fold/folder.js";
import { Memory } from "../../src/fold/memory.js";
import { parseManifest } from "../../src/manifest/parse.js";
import { createProject } from "../../src/manifest/project.js";
import { BUILT_IN_MODULES } from "../../src/modules/built-in.js";
import { rowToJson } from "../../src/rows/json.js";

export function projectOf(manifest, modules = BUILT_IN_MODULES) {
  return createProject(parseManifest(manifest, modules), modules);
}

/** `chain` is `{ manifest, blocks, answer? }`, as a recording is. Gives the records, and the calls and rounds that they took. */
export async function extractChain(chain, { modules = BUILT_IN_MODULES, blocksAtOnce = Infinity } = {}) {
  const project = projectOf(chain.manifest, modules);
  const extractor = new Extractor(project, new Facts());
  const [records, calls] = [[], []];
  let rounds = 0;
  for (let start = 0; start < chain.blocks.length; start += blocksAtOnce) {
    const blocks = chain.blocks.slice(start, start + blocksAtOnce);
    const stretch = {
      blocks: async (filter) => blocks.map((block) => rawBlock(block, filter)),
      async call(wanted) {
        rounds++;
        for (const call of wanted) calls.push(call);
        return wanted.map(({ to, data, block }) => chain.answer?.(to, data, block.number) ?? null);
      },
    };
    for (const record of await extractor.extract(blocks[0].number - 1, stretch)) records.push(record);
  }
  return { project, records, calls, rounds };
}

function rawBlock({ number, hash, timestamp, logs }, { addresses, topics, anyEmitterTopics }) {
  const wanted = ({ address, topics: [topic] }) =>
    anyEmitterTopics.includes(topic) || (addresses.includes(address) && (topics?.includes(topic) ?? true));
  return {
    header: { number, hash, timestamp },
    logs: logs.filter(wanted).map((log) => ({ ...log, logIndex: Number(log.logIndex) })),
  };
}

/** Adds `messages`, as a replay's JSON lines parse, and `latest`, the last row by key. */
export async function foldChain(chain, options = {}) {
  const extracted = await extractChain(chain, options);
  const [memory, notices] = [new Memory(), []];
  const folder = new Folder(extracted.project, { backingOf: memory.backingOf, notify: (text) => notices.push(text) });
  const stamp = { chainId: extracted.project.manifest.chainId };
  const rows = extracted.records.flatMap((record) => folder.fold(record).rows);
  const messages = rows.map((row) => ({ table: row.table.name, row: JSON.parse(rowToJson(row, stamp)) }));
  const latest = new Map(messages.map(({ row }) => [row.ordering_key, row]));
  return { ...extracted, folder, memory, notices, rows, messages, latest };
}

/** Encodes a log with viem, which shares nothing with the readers under test. */
export function logOf(address, abi, eventName, args) {
  const event = abi.find(({ name, inputs }) => name === eventName && inputs.every((input) => input.name in args));
  const body = event.inputs.filter((input) => !input.indexed);
  const values = body.map(({ name }) => args[name]);
  return { address, topics: encodeEventTopics({ abi: [event], args }), data: encodeAbiParameters(body, values) };
}

export const FIRST_TIMESTAMP = 1_700_000_000;

/** Blocks from 1 on, 12 seconds apart, each with one of the lists of logs. */
export function blocksOf(...logLists) {
  return logLists.map((logs, i) => ({
    number: i + 1,
    hash: pad(toHex(i + 1)),
    timestamp: FIRST_TIMESTAMP + 12 * i,
    logs: logs.map((log, logIndex) => ({ transactionHash: pad(toHex(1000 * (i + 1) + logIndex)), ...log, logIndex })),
  }));
}

export const addressOf = (n) => pad(toHex(n), { size: 20 });
