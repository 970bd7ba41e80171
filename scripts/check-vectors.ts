// Decodes recorded order book logs, payloads and calls, and compares them with the values recorded beside them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { decodeEvent } from "../src/extract/decode-event.js";
import { resolve } from "../src/modules/kit/reading.js";
import { accountCore, gettersById } from "../src/modules/orderbook/accounts/contracts.js";
import { spotBook, spotRouter } from "../src/modules/orderbook/spot/contracts.js";
import { quoteNotional } from "../src/modules/orderbook/spot/math.js";
import { readBookRecords, readTradeRecords } from "../src/modules/orderbook/spot/packed.js";
import { tradingWallet } from "../src/modules/orderbook/wallets/contracts.js";

const KINDS = {
  AccountCore: accountCore,
  SpotRouter: spotRouter,
  OrderBook: spotBook,
  KuruTradingWallet: tradingWallet,
};
const counts = { logs: 0, payloads: 0, calls: 0, values: 0 };

function compare(actual, expected, where: string) {
  for (const [name, value] of Object.entries(expected ?? {})) {
    assert.equal(String(actual[name]), String(value), `${where}: ${name} is ${actual[name]}, not ${value}`);
    counts.values++;
  }
}

/** The records under the vectors' names, with the flags put together again from what was read. */
function recordsOf(event, payload, revision) {
  if (event === "TradesPacked") {
    return readTradeRecords(payload, revision).map((record) => {
      const { side, passive, matchEnd, outcome, size } = record;
      const flags = Number(side === "bid") | (Number(passive) << 1) | (Number(matchEnd) << 2) | (outcome << 3);
      return { ...record, flags, makerIsBuy: side === "bid", fillSize: size };
    });
  }
  return readBookRecords(payload, revision).map((record) => {
    const { side, kind, outcome } = record;
    const flags = Number(side === "bid") | (outcome << 1) | (Number(kind === "live") << 7);
    return { ...record, flags, makerIsBuy: side === "bid", live: kind === "live", sentinel: kind === "sentinel" };
  });
}

function checkPayload(vector, event, payload, { decoded, stated }) {
  const records = recordsOf(event, payload, vector.revision);
  for (const expected of [decoded?.records, stated?.records].filter(Boolean)) {
    assert.equal(records.length, expected.length, `${vector.id}: the number of records`);
    for (const [i, record] of records.entries()) compare(record, expected[i], `${vector.id}, record ${i}`);
  }
  if (event === "TradesPacked" && vector.stated?.quoteAtoms) {
    const { pricePrecision, sizePrecision, quoteDecimals } = vector.market;
    const scales = {
      pricePrecision: Number(pricePrecision),
      sizePrecision: BigInt(sizePrecision),
      quoteScale: 10n ** BigInt(quoteDecimals),
    };
    const quoteAtoms = records.reduce((sum, { price, size }) => sum + quoteNotional(price, size, scales), 0n);
    compare({ quoteAtoms }, { quoteAtoms: vector.stated.quoteAtoms }, vector.id);
  }
  counts.payloads++;
}

function checkLog(vector, log) {
  const kind = KINDS[log.contract];
  const event = decodeEvent(kind, { protocol: kind.name, address: log.address, startBlock: 0 }, log, 0);
  assert.equal(event?.name, log.decoded.event, `${vector.id}: the event's name`);
  for (const expected of [log.decoded.args, log.stated?.args])
    compare(event.args, expected, `${vector.id}, ${event.name}`);
  const { packedUpdates, packedTrades } = event.args as Record<string, string>;
  if (packedUpdates ?? packedTrades) checkPayload(vector, event.name, packedUpdates ?? packedTrades, log);
  counts.logs++;
}

function checkCall(vector, { data, result, stated }) {
  const reading = gettersById.getAccountOwner(vector.address, Number(stated.accountId));
  const owner = resolve(reading, (calls) => calls.map((call) => (call.data === data ? result : null)));
  compare({ owner }, { owner: stated.owner }, vector.id);
  counts.calls++;
}

const { real, constructed } = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const vector of [...real, ...constructed]) {
  for (const log of vector.logs ?? []) checkLog(vector, log);
  for (const call of vector.calls ?? []) checkCall(vector, call);
  if (vector.payload) checkPayload(vector, vector.event, vector.payload, vector);
}
assert.ok(counts.logs > 0, "The file has no logs.");
console.log(
  `${counts.logs} logs, ${counts.payloads} payloads and ${counts.calls} calls give all ${counts.values} expected values.`,
);
