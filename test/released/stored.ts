// The chains behind the stored files, and how those files are kept.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import { loadRecording } from "../support/recording.js";

export const RELEASES = fileURLToPath(new URL(".", import.meta.url));

/** Where the files were written. A state directory knows a file's stream by its absolute path. */
export const WRITTEN_IN = "/tmp/blockrows";

export const TOPIC = "projects/p/topics/rows";
export const SUBSCRIPTION = "projects/p/subscriptions/mirror";
export const MIRRORED = "pubsub://p/mirror";
export const RUN = ["--state", "state", "--poll-interval", "10", "--sink", "sqlite:run.db", "pubsub://p/rows?from=0"];
export const REPLAY = ["--state", "replay", "--from", "0", "--sink", "sqlite:replay.db"];

/** By recording: the block at which a release stops, and the one to which today's code goes on. */
export const CHAINS = {
  morpho: { stop: 150, end: 260 },
  "aave-v3": { stop: 120, end: 260 },
  "aave-v4": { stop: 100, end: 200 },
  "compound-v3": { stop: 120, end: 260 },
  "spot-d": { stop: 50, end: 90 },
};

/** The recording, cut off at its chain's end. */
export function recordingOf(name) {
  const [{ blocks, truth, ...rest }, { end }] = [loadRecording(name), CHAINS[name]];
  return {
    ...rest,
    blocks: blocks.filter(({ number }) => number <= end),
    truth: truth.filter(({ block }) => block <= end),
  };
}

function copyFiles(from, to, { rename, transform }) {
  for (const file of readdirSync(from, { recursive: true })) {
    const [source, target] = [join(from, file), rename(join(to, file))];
    if (statSync(source).isDirectory()) continue;
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, transform(readFileSync(source)));
  }
}

export function pack(from, to) {
  copyFiles(from, to, { rename: (path) => `${path}.br`, transform: brotliCompressSync });
}

export function unpack(from, to) {
  copyFiles(from, to, { rename: (path) => path.replace(/\.br$/, ""), transform: brotliDecompressSync });
}
