import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { applyRule, Consumer, createDecoder, memoryStore, sqliteStore } from "../../src/consumer/index.js";
import { scratchFolder } from "../support/cli.js";

const { table, max_age_seconds, cases } = JSON.parse(readFileSync("conformance/cases.json", "utf8"));
const decode = createDecoder();
const decoded = (messages) =>
  messages.flatMap(
    (message) => decode({ data: Buffer.from(JSON.stringify(message)), attributes: { encoding: "json" } }) ?? [],
  );

test.each(cases.filter(({ level }) => level === "rules"))("the two rules: $name", ({ messages, state }) => {
  const held = new Map();
  for (const message of decoded(messages).filter(({ action }) => action !== "HEAD")) {
    const next = applyRule(held.get(message.row.ordering_key), message);
    if (next) held.set(message.row.ordering_key, next);
  }
  const summary = [...held].map(([key, { last_sequence, stale, row }]) => {
    const columns = stale ? {} : { total_supply_assets: row.total_supply_assets, deleted: row.deleted };
    return { chain_id: row.chain_id, key, last_sequence, stale, ...columns };
  });
  expect(summary).toEqual(state);
});

const STORES = {
  memory() {
    const store = memoryStore();
    return () => store;
  },
  sqlite() {
    const path = join(scratchFolder(), "mirror.db");
    return () => sqliteStore(path);
  },
};

describe.each(Object.keys(STORES))("restarting from %s before it answers", (kind) => {
  test.each(cases.filter(({ level }) => level === "stream"))("$name", async ({ messages, now, answers, view }) => {
    const openStore = STORES[kind]();
    const options = { maxAgeSeconds: max_age_seconds, keepFinished: 0, now: () => now * 1000 };
    const first = await Consumer.open({ ...options, store: await openStore() });
    for (const message of decoded(messages)) await first.receive([message]);
    await first.close();
    const restarted = await Consumer.open({ ...options, store: await openStore() });

    for (const consumer of [first, restarted]) {
      const given = answers.map(({ chain_id, key }) => {
        const { status, row } = consumer.get({ chainId: chain_id, table, key });
        return { chain_id, key, status, total_supply_assets: row?.total_supply_assets };
      });
      expect(given).toEqual(answers);
      expect(summaryOf(consumer.view({ chainId: 1, tables: [table] }))).toEqual(view);
    }
    await restarted.close();
  });
});

function summaryOf(view) {
  if (view.status !== "current") return null;
  const values = [...view.list(table)].map(([key, { row }]) => [key, row?.total_supply_assets]);
  return { block_hash: view.block.hash, total_supply_assets: Object.fromEntries(values) };
}
