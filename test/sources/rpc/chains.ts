// Hand-built chains, for shapes that no recording has.
import { pad, parseAbi, toHex } from "viem";
import { defineContract, defineModule } from "../../../src/modules/kit/index.js";
import { addressOf, logOf } from "../../support/fold.js";

const FACTORY = addressOf(0xfac);
const factoryAbi = parseAbi(["event Created(address indexed child)", "event Ping(uint256 n)"]);
const childAbi = parseAbi(["event Ping(uint256 n)"]);
const factory = defineContract({ name: "factory", abi: factoryAbi });
const child = defineContract({ name: "child", abi: childAbi, level: 1 });

const discovering = defineModule({
  name: "discovering",
  version: 1,
  contracts: [factory, child],
  tables: [],
  stages: [
    ({ events }, discovery) => {
      for (const { name, args, root } of events) if (name === "Created") discovery.watch(child, args.child, root);
    },
  ],
  fold() {},
});

export const created = (n) => logOf(FACTORY, factoryAbi, "Created", { child: addressOf(n) });

const PING = logOf(FACTORY, childAbi, "Ping", { n: 1n });

/** From the nth child, or from the factory. */
export const ping = (n = undefined) => ({ ...PING, address: n === undefined ? FACTORY : addressOf(n) });

export function blockOf(number, logs) {
  return {
    number,
    hash: pad(toHex(number + 1)),
    timestamp: 1_700_000_000 + number,
    logs: logs.map((log, i) => ({
      ...log,
      transactionHash: pad(toHex(i)),
      transactionIndex: toHex(i),
      logIndex: toHex(i),
    })),
  };
}

/** A recording of blocks 0 to `last`, with the logs that `logsAt` gives. */
export function chainOf(last, logsAt) {
  return {
    modules: [discovering],
    manifest: { chainId: 1, contracts: [{ protocol: "factory", address: FACTORY, startBlock: 0 }] },
    blocks: Array.from({ length: last + 1 }, (_, number) => blockOf(number, logsAt(number))),
  };
}
