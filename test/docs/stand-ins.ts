// What stands in, on loopback, for the chains and services that the manual's commands name.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { FileDescriptorSet } from "@bufbuild/protobuf";
import { onTestFinished } from "vitest";
import { startFake } from "../bigquery/fake.js";
import { scratchFolder } from "../support/cli.js";
import { TestNode } from "../support/node.js";
import { recordExchange } from "../support/perp-exchange/exchange.js";
import { freePort } from "../support/programs.js";
import { startFakePubSub } from "../support/pubsub-fake.js";
import { loadRecording } from "../support/recording.js";
import { changesOf, emptyChain, foreignPackage, POOL_PROTO } from "../support/substreams/foreign.js";
import { listening, packageOf, recordingOf, saved } from "../support/substreams/scenario.js";
import { SubstreamsServer } from "../support/substreams/server.js";
import { blocksOf } from "./pages.js";

const BLOCKS = { "--from": 100, "--block": 300, "--to": 400 };

/** Each is a pattern in a command, and what takes its place. */
const SUBSTITUTIONS = [
  [/--network \w+|--manifest \w+\.json/g, ({ manifest }) => `--manifest ${manifest}`],
  [/"\$RPC_URL"|https:\/\/\w+\.example\/KEY/g, ({ rpc }) => rpc],
  [/wss:\/\/\w+\.example\/KEY/g, ({ rpc }) => rpc.replace("http", "ws")],
  [/(--from|--block|--to) \d{5,}/g, (_, flag) => `${flag} ${BLOCKS[flag]}`],
  [/bigquery:\/\/([\w/-]+)/g, ({ bigquery }, dataset) => bigquery.uri(dataset)],
  [/^(ui \S+)$/g, (_, command) => `${command} --listen 8090`],
  [/(?:sink:|127\.0\.0\.1:)?\b(808[01]|8090)\b/g, ({ ports }, port) => `127.0.0.1:${ports[port]}`],
  [/HOST:443 --package out\/\S+/g, ownPackage],
  [/HOST:443 --package pools\.spkg/g, poolsPackage],
];

export const usesPerpWire = (command) => command.includes("--module wire.mjs");

/** The recording with the protocols that a page's commands ask for. */
function recordingFor(commands) {
  const asks = (text) => commands.some((command) => command.includes(text));
  if (commands.some(usesPerpWire)) return perpExchange();
  if (asks("--network monad")) return loadRecording("spot-d");
  return loadRecording(asks("--only aave_v4") ? "aave-v4" : "morpho");
}

/** Without its keeper registry, whose event the page's wire replaces. */
function perpExchange() {
  const folder = scratchFolder();
  recordExchange(folder, { seed: 1, blocks: 20 });
  const recording = loadRecording(folder);
  const contracts = recording.manifest.contracts
    .filter(({ protocol }) => protocol !== "kuru_keeper_authority")
    .map((entry) => (entry.wire ? { ...entry, wire: "mine" } : entry));
  return { ...recording, manifest: { ...recording.manifest, contracts } };
}

async function ownPackage() {
  const recording = recordingOf("compound-v3", 40);
  const url = await listening(new SubstreamsServer(new TestNode(recording, { allFinal: true })));
  return `${url} --package ${saved("margin-markets.spkg", packageOf(recording).toBinary())}`;
}

async function poolsPackage({ folder }) {
  const node = new TestNode({ ...emptyChain(40), manifest: { chainId: 1 } }, { allFinal: true });
  const outputOf = ({ number }) => changesOf({ ordering_key: "pool", tick: number });
  writeFileSync(join(folder, "events.binpb"), new FileDescriptorSet({ file: [POOL_PROTO] }).toBinary());
  return `${await listening(new SubstreamsServer(node, { outputOf }))} --package ${foreignPackage({ protoFiles: [] })}`;
}

/** A project that has installed the package, with the examples and each file that the page shows under its name. */
export function projectFolder(page) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules/blockrows"));
  symlinkSync(resolve("examples"), join(folder, "examples"));
  for (const code of blocksOf(page, "js")) {
    const [name] = /(?<=^\/\/ )\w+\.mjs$/m.exec(code) ?? [];
    if (name) writeFileSync(join(folder, name), code);
  }
  return folder;
}

/** Recordings lack the code of most contracts, which `doctor` asks for. */
function withCode({ contracts }) {
  return ({ method, params }, answer) => {
    const listed = method === "eth_getCode" && contracts.find(({ address }) => address === params[0]);
    if (!listed || answer() !== "0x") return answer();
    return Number(params[1]) < listed.startBlock ? "0x" : "0x60";
  };
}

/** `localise` gives the arguments that stand in for a command's. */
export async function startStandIns(page, commands) {
  const [recording, folder] = [recordingFor(commands), projectFolder(page)];
  const pubsub = await startFakePubSub();
  onTestFinished(pubsub.stop);
  const parts = {
    folder,
    manifest: saved("manifest.json", JSON.stringify(recording.manifest)),
    rpc: await listening(new TestNode(recording, { allFinal: true, onCall: withCode(recording.manifest) })),
    bigquery: (await startFake()).fake,
    ports: { 8080: await freePort(), 8081: await freePort(), 8090: await freePort() },
  };
  async function localise(command) {
    let text = command;
    for (const [pattern, standIn] of SUBSTITUTIONS) {
      const found = await Promise.all([...text.matchAll(pattern)].map(([, ...groups]) => standIn(parts, ...groups)));
      text = text.replace(pattern, () => found.shift());
    }
    return text.split(" ").map((word) => word.replace(/^'(.*)'$/, "$1"));
  }
  return { folder, env: pubsub.env, localise };
}
