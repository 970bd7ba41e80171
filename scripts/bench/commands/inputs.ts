// A small and a large chain for every module. Each is made and served only when its turn comes.
import type { ManifestInput } from "../../../src/manifest/parse.js";
import { TestNode } from "../../../test/support/node.js";
import { recordExchange } from "../../../test/support/perp-exchange/exchange.js";
import { loadRecording } from "../../../test/support/recording.js";
import { scratchFolder, simulateExchange } from "../measure.js";
import { startMorphoChain } from "../morpho-chain/start.js";
import { sideBySide } from "./side-by-side.js";

export interface Chain {
  readonly manifest: ManifestInput;
  readonly url: string;
  readonly chainId: number;
  readonly lastBlock: number;
  /** Whether it answers getters and `eth_getCode`, which `verify` and `doctor` need. */
  readonly hasState: boolean;
  /** A Substreams package cannot read code. While it is hidden, extraction calls the getters that a package would. */
  hideCode?(hidden: boolean): void;
  stop(): unknown;
}

/** Recordings hold only the code that a module asks for, and `doctor` asks for that of every listed contract. */
function withListedCode({ manifest, answer, ...recording }) {
  const hasCode = (to, block) => manifest.contracts.some((one) => one.address === to && one.startBlock <= block);
  const answerWithCode = (to, data, block) => {
    const result = answer(to, data, block);
    return data === "code" && result === "0x" && hasCode(to, block) ? "0x00" : result;
  };
  return { ...recording, manifest, answer: answerWithCode };
}

/** Every contract's code is a PUSH32 of its own address, so comparing two spares no getter. */
function withUnlikeCode({ method, params }, answer) {
  return method === "eth_getCode" ? `0x7f${params[0].slice(2).padStart(64, "0")}` : answer();
}

async function served(recording): Promise<Chain> {
  const node = new TestNode(withListedCode(recording), { allFinal: true });
  return {
    manifest: recording.manifest,
    url: await node.listen(),
    chainId: recording.manifest.chainId,
    lastBlock: node.head.number,
    hasState: true,
    hideCode: (hidden) => Object.assign(node.faults, { onCall: hidden ? withUnlikeCode : undefined }),
    stop: () => node.close(),
  };
}

const recorded = (name: string) => () => served(loadRecording(name));
const copied = (name: string, copies: number) => () => served(sideBySide(loadRecording(name), copies));

const perps = (seed: number, blocks: number) => () => {
  const folder = scratchFolder();
  recordExchange(folder, { seed, blocks });
  return served(loadRecording(folder));
};

async function largeMorpho(): Promise<Chain> {
  return { ...(await startMorphoChain({ seed: 7, logs: 100_000, blocks: 30_000, markets: 1000 })), hasState: false };
}

async function largeSpot(): Promise<Chain | undefined> {
  const folder = await simulateExchange({ seed: 9, logs: 50_000 });
  return folder === undefined ? undefined : served(loadRecording(folder));
}

export const INPUTS: Record<string, () => Promise<Chain | undefined>> = {
  morpho: recorded("morpho"),
  "aave-v3": recorded("aave-v3"),
  "aave-v4": recorded("aave-v4"),
  "compound-v3": recorded("compound-v3"),
  spot: recorded("spot-d"),
  perps: perps(21, 160),
  "morpho, large": largeMorpho,
  "aave-v3, large": copied("aave-v3", 12),
  "aave-v4, large": copied("aave-v4", 15),
  "compound-v3, large": copied("compound-v3", 25),
  "spot, large": largeSpot,
  "perps, large": perps(22, 800),
};
