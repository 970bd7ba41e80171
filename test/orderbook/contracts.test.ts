import { toEventSelector } from "viem";
import { describe, expect, test } from "vitest";
import { NETWORKS } from "../../src/manifest/networks/index.js";
import { addressOf, FIRST_TIMESTAMP, projectOf } from "../support/fold.js";
import {
  ADMIN,
  answer,
  BASE,
  BOOK,
  CORE,
  exchangeOf,
  foldExchange,
  fromBook,
  fromCore,
  fromRouter,
  hashOf,
  live,
  QUOTE,
  ROUTER,
  registration,
  updates,
  ZERO,
} from "./exchange.js";

const [ALICE, BOB, CAROL] = [0xa1, 0xa2, 0xa3].map(addressOf);
const upgrade = (implementation = ALICE) => fromCore("Upgraded", { implementation });
const transfer = (newOwner) => fromCore("OwnershipTransferred", { oldOwner: ADMIN, newOwner });
const request = (pendingOwner) => fromCore("OwnershipHandoverRequested", { pendingOwner });
const cancel = (pendingOwner) => fromCore("OwnershipHandoverCanceled", { pendingOwner });
const expiry = (candidate, at) => answer("ownershipHandoverExpiresAt(address) returns (uint256)", [candidate], at);
const owner = (address) => answer("owner() returns (address)", [], address);
const authority = answer("authority() returns (address)", [], BOB);

describe("an owner", () => {
  test.each([
    ["owned", "owner() names one", [owner(ADMIN)], ADMIN],
    ["renounced", "owner() answers zero", [owner(ZERO)], ZERO],
    ["unknown", "no getter answers", [], undefined],
    ["not-applicable", "the contract has an authority but no owner()", [authority], undefined],
  ])("is %s where no log says and %s", async (status, _, answers, address) => {
    const row = (await foldExchange([[upgrade()]], { answers })).row("owner", CORE);
    expect([row.status, row.owner]).toEqual([status, address]);
  });

  test("is replaced by every transfer, and kept through an upgrade whose getters fail", async () => {
    const { rowsOf } = await foldExchange([[transfer(ALICE)], [upgrade()], [transfer(ZERO)]]);
    expect(rowsOf("owner")).toMatchObject([
      { owner: ALICE, status: "owned" },
      { owner: ZERO, status: "renounced" },
    ]);
  });

  test("of a revision D book has one pending candidate until a cancel or a transfer", async () => {
    const start = [fromBook("OwnershipTransferStarted", { previousOwner: ADMIN, newOwner: ALICE })];
    const stop = [fromBook("OwnershipTransferCanceled", { owner: ADMIN, canceledOwner: ALICE })];
    const accept = [fromBook("OwnershipTransferred", { oldOwner: ADMIN, newOwner: ALICE })];
    const { rowsOf } = await foldExchange([[registration()], start, stop, start, accept]);
    expect(rowsOf("owner").map((row) => row.pending_owner)).toEqual([ALICE, undefined, ALICE, undefined]);
  });
});

describe("handovers", () => {
  const three = [request(ALICE), request(BOB), request(CAROL)];
  const laterRows = ({ rowsOf }) =>
    rowsOf("ownership_handover")
      .slice(3)
      .map((row) => [`0x${row.ordering_key.slice(-40)}`, row.expires_at]);

  test("run side by side, and a new request moves only its own expiry, to 172800 seconds on", async () => {
    expect(laterRows(await foldExchange([three, [request(BOB)]]))).toEqual([
      [BOB, `${FIRST_TIMESTAMP + 12 + 172_800}`],
    ]);
  });

  test("lose only the candidate that cancels", async () => {
    expect(laterRows(await foldExchange([three, [cancel(BOB), cancel(ADMIN)]]))).toEqual([[BOB, undefined]]);
  });

  test("lose at a transfer only the candidate whose expiry reads zero, not the new owner as such", async () => {
    const answers = [expiry(ALICE, 1n), expiry(BOB, 1n), expiry(CAROL, 0n)];
    const folded = await foldExchange([three, [cancel(BOB), transfer(CAROL), transfer(ALICE)]], { answers });
    expect(laterRows(folded)).toEqual([
      [BOB, undefined],
      [CAROL, undefined],
    ]);
  });
});

test("each upgrade is a version of its own, even two in a block, and keeps the revision", async () => {
  const { rowsOf } = await foldExchange([[upgrade(ALICE), upgrade(BOB)]], { revision: "C" });
  expect(
    rowsOf("contract_version").map((row) => [row.previous_implementation, row.implementation, row.revision]),
  ).toEqual([
    [undefined, ALICE, "C"],
    [ALICE, BOB, "C"],
  ]);
});

test("an authority that no log announces is read from the getter", async () => {
  const moved = fromCore("AuthorityUpdated", { oldAuthority: BOB, newAuthority: CAROL });
  const { rowsOf } = await foldExchange([[upgrade()], [moved]], { answers: [authority] });
  expect(rowsOf("authority_pointer").map((row) => row.authority)).toEqual([BOB, CAROL]);
});

test("the pause and the fee collector start from their getters and follow their logs", async () => {
  const answers = [
    answer("protocolPaused() returns (bool)", [], false),
    answer("feeCollector() returns (address)", [], ALICE),
  ];
  const changes = [
    fromCore("ProtocolStateUpdated", { previousPaused: false, paused: true, operator: ADMIN }),
    fromCore("FeeCollectorUpdated", { oldFeeCollector: ALICE, newFeeCollector: BOB, operator: ADMIN }),
  ];
  const { rowsOf } = await foldExchange([[upgrade()], changes], { answers });
  expect(rowsOf("protocol_state")).toMatchObject([
    { paused: false, fee_collector: ALICE },
    { paused: true, fee_collector: BOB },
  ]);
});

const ids = { accountId: 2, rootAccountId: 1, subaccountSeq: 1 };
const registeredInC = fromCore("AccountRegistered", { ...ids, account: BOB, owner: ALICE });
const registeredInD = fromCore("AccountRegistered", { ...ids, rootOwner: ALICE });

describe("an account", () => {
  test("has a signer whose grant is replaced whole, and deleted by a revocation", async () => {
    const signer = { accountId: 2, signer: BOB, authorizer: ALICE };
    const grant = (permissions, until) => [
      fromCore("AccountSignerAuthorized", { ...signer, permissions, expiry: until }),
    ];
    const { rowsOf } = await foldExchange([grant(9, 5n), grant(4, 0n), [fromCore("AccountSignerRevoked", signer)]]);
    expect(rowsOf("account_signer")).toMatchObject([
      { permissions: 9, expiry: "5" },
      { permissions: 4, expiry: "0" },
      { deleted: true },
    ]);
  });

  test("gets no row when a signer's expiry passes", async () => {
    const grant = { accountId: 2, signer: BOB, authorizer: ALICE, permissions: 1, expiry: BigInt(FIRST_TIMESTAMP) };
    const { rowsOf } = await foldExchange([[fromCore("AccountSignerAuthorized", grant)], [registeredInD]]);
    expect(rowsOf("account_signer")).toHaveLength(1);
  });

  test("has the balance of its last snapshot, to which a deposit adds nothing", async () => {
    const snapshot = fromCore("SpotReserveUpdated", { userId: 2, token: BASE, freeBalance: 7n, reservedBalance: 3n });
    const deposit = fromCore("Deposit", { accountId: 2, token: BASE, payer: ALICE, amount: 7n });
    const { row } = await foldExchange([[snapshot, deposit]]);
    expect(row("balance", CORE, 2, BASE)).toMatchObject({ free_balance: "7", reserved_balance: "3" });
  });

  test("keeps hook access that was granted before it existed", async () => {
    const access = fromCore("PostFillHookAccessUpdated", { accountId: 2, allowed: true, operator: ADMIN });
    expect((await foldExchange([[access], [registeredInD]])).row("account", CORE, 2).hook_allowed).toBe(true);
  });
});

describe("a builder's claimable balance", () => {
  const fee = { builder: BOB, asset: QUOTE };
  const accrued = fromCore("BuilderFeeAccrued", {
    ...fee,
    takerAccountId: 2,
    orderBook: BOOK,
    builderFeePps: 1,
    amount: 9n,
  });
  const claimed = fromCore("BuilderFeesClaimed", { ...fee, amount: 4n });

  test("is accruals less claims in revision C, and does not exist in D", async () => {
    expect((await foldExchange([[accrued, claimed]], { revision: "C" })).rowsOf("builder_claimable")).toMatchObject([
      { claimable: "5" },
    ]);
    expect((await foldExchange([[accrued]])).rowsOf("builder_claimable")).toEqual([]);
  });

  test("counts up to the upgrade in revision D's first block", async () => {
    const revision = [
      { fromBlock: 0, revision: "C" },
      { fromBlock: 1, revision: "D" },
    ];
    const { row } = await foldExchange([[accrued, claimed, upgrade(), accrued]], { revision });
    expect(row("builder_claimable", CORE, BOB, QUOTE).claimable).toBe("5");
  });

  test("stops the run when more is claimed than was seen", async () => {
    await expect(foldExchange([[claimed]], { revision: "C" })).rejects.toThrow("claims more than it was seen to earn");
  });
});

describe("the revision", () => {
  const ranges = [
    { fromBlock: 0, revision: "C" },
    { fromBlock: 3, revision: "D" },
  ];

  test.each([
    ["C", "D", registeredInD],
    ["D", "C", registeredInC],
    ["C", "D", registration("D")],
    ["D", "C", registration("C")],
  ])("%s stops at a topic of %s", async (revision, actual, log) => {
    await expect(foldExchange([[log]], { revision })).rejects.toThrow(
      new RegExp(
        `block 1: log 0 of \\w+ ${log.address} .* revision ${actual}'s \\w+, but the manifest says ${revision}`,
      ),
    );
  });

  test("changes at a range's first block, which may hold logs of both", async () => {
    const tagged = updates([live({ outcome: 2 })]);
    const { row } = await foldExchange([[registration("C")], [], [registeredInC, registeredInD, tagged]], {
      revision: ranges,
    });
    expect(row("active_order", BOOK, 1, 0).block_num).toBe(3);
    await expect(foldExchange([[registration("C")], [tagged]], { revision: ranges })).rejects.toThrow(
      "revision C lacks",
    );
    await expect(foldExchange([[], [], [], [registeredInC]], { revision: ranges })).rejects.toThrow("says D");
  });

  test.each([
    [CORE, "SpotTokenConfigured(address,uint8,bool)"],
    [ROUTER, "SpotMarketRegistered(address,address,address)"],
  ])("before C stops the run at %s's %s", async (address, signature) => {
    const log = { address, topics: [toEventSelector(signature)], data: "0x" };
    await expect(foldExchange([[log]], { revision: "C" })).rejects.toThrow(`${signature}, of a revision before C`);
  });

  test("that neither knows is reported once", async () => {
    const log = { address: CORE, topics: [hashOf(1)], data: "0x" };
    expect((await foldExchange([[log], [log]])).notices).toEqual([
      `kuru_account_core ${CORE} emits an event that revisions C and D lack (${hashOf(1)}). It is skipped.`,
    ]);
  });

  test.each([
    [undefined, 'has no revision: add "revision": "C" or "D".'],
    ["B", 'has the unknown revision "B": use "C" or "D".'],
    [[ranges[1]], "has no revision before block 3: give one from its startBlock, 0."],
    [[ranges[0], ranges[0]], "has two revisions from block 0: keep one."],
  ])("%j is refused", (revision, fault) => {
    const { manifest } = exchangeOf([]);
    manifest.contracts[0].revision = revision;
    expect(() => projectOf(manifest)).toThrow(`The manifest's kuru_account_core ${CORE} ${fault}`);
  });
});

describe("a late startBlock", () => {
  const late = (address, blocks, answers = []) => foldExchange(blocks, { starts: { [address]: 2 }, answers });
  const refusal = (protocol, address, block) =>
    `In block ${block}: ${protocol} ${address} is in use, but its creation was never seen: set its startBlock, 2, at or before its deployment.`;

  test.each([
    ["an account", registeredInD],
    ["a new owner", transfer(ALICE)],
    ["an upgrade", upgrade()],
    ["a second initializer", fromCore("Initialized", { version: 2n })],
  ])("stops at an AccountCore's first log, of %s", async (_, log) => {
    await expect(late(CORE, [[], [log]], [owner(ADMIN)])).rejects.toThrow(refusal("kuru_account_core", CORE, 2));
  });

  test("stops at a router's first log", async () => {
    await expect(late(ROUTER, [[], [registration()]])).rejects.toThrow(refusal("kuru_spot_router", ROUTER, 2));
  });

  test("stops where a router that never logs again had made a book", async () => {
    const logs = [
      fromCore("SpotRouterUpdated", { oldRouter: ZERO, newRouter: ROUTER, operator: ADMIN }),
      fromCore("SpotMarketRegistered", { orderBook: BOOK, baseToken: BASE, quoteToken: QUOTE, registrar: ROUTER }),
    ];
    await expect(late(ROUTER, [logs])).rejects.toThrow(refusal("kuru_spot_router", ROUTER, 1));
  });

  test("is not taken for a proxy that is initialized a block after it is made", async () => {
    const made = fromRouter("Upgraded", { implementation: ALICE });
    const owned = fromRouter("OwnershipTransferred", { oldOwner: ZERO, newOwner: ADMIN });
    const { row } = await late(ROUTER, [[], [made], [owned], [registration()]], [owner(ZERO)]);
    expect(row("spot_market", ROUTER, BOOK).block_num).toBe(4);
  });
});

test("a chain block is recorded for the blocks that have order book logs, and no others", async () => {
  const { rowsOf } = await foldExchange([[registeredInD, upgrade()], [], [{ ...registeredInD, address: ALICE }]]);
  expect(rowsOf("chain_block")).toMatchObject([{ ordering_key: `chain_block:143:1:${hashOf(1)}`, log_count: 2 }]);
});

test("the monad network is a valid manifest, without wallets", () => {
  const { chainId, contracts } = projectOf(NETWORKS.monad).manifest;
  expect([chainId, ...contracts.map(({ protocol }) => protocol)]).toEqual([
    143,
    "kuru_account_core",
    "kuru_spot_router",
  ]);
});
