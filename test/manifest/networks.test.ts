import { isAddress } from "viem";
import { base, mainnet } from "viem/chains";
import { describe, expect, test } from "vitest";
import { NETWORKS } from "../../src/manifest/networks/index.js";
import { projectOf } from "../support/fold.js";

describe.each(Object.entries({ mainnet, base }))("%s", (name, chain) => {
  const network = NETWORKS[name];

  test("serves all seven lending tables", () => {
    expect(projectOf(network).tables.map(({ index }) => index)).toEqual([2100, 2101, 2102, 2103, 2104, 2105, 2106]);
  });

  test("has the chain id and Multicall3 that viem has", () => {
    const { address, blockCreated } = chain.contracts.multicall3;
    expect(projectOf(network).manifest).toMatchObject({
      chainId: chain.id,
      multicall3: { address, startBlock: blockCreated },
    });
  });

  test("starts each protocol's contracts together, so that no one reported block can be too late", () => {
    for (const { contracts } of projectOf(network).modules) {
      expect(new Set(contracts.map(({ startBlock }) => startBlock)).size).toBe(1);
    }
  });

  test("has no address with a broken checksum", () => {
    expect(network.contracts.filter(({ address }) => !isAddress(address, { strict: true }))).toEqual([]);
  });
});

test("monad starts before DefiLlama's scan of the router, which its AccountCore may predate", () => {
  for (const { startBlock } of NETWORKS.monad.contracts) expect(startBlock).toBeLessThan(113_624_576);
});
