import { beforeAll, describe, expect, test } from "vitest";
import { GetterError, resolve } from "../../src/modules/kit/reading.js";
import { orderbook } from "../../src/modules/orderbook/index.js";
import { foldChain } from "../support/fold.js";
import { loadRecording, truthAt } from "../support/recording.js";
import { expectRowsToEqualTruth } from "../support/truth.js";

describe.each(["spot-c", "spot-d"])("the recording %s", (name) => {
  const recording = loadRecording(name);
  let folded;
  beforeAll(async () => {
    folded = await foldChain(recording);
  });

  test("gives the exchange's own state at every block, and knows every topic", () => {
    expectRowsToEqualTruth(folded.messages, recording);
    expect(folded.notices).toEqual([]);
  });

  test.each([1, 7])("gives the same rows when extracted %i blocks at a time", async (blocksAtOnce) => {
    const { messages } = await foldChain(recording, { blocksAtOnce });
    expect(JSON.stringify(messages) === JSON.stringify(folded.messages)).toBe(true);
  });

  test("keeps no finished entity, and nothing private that grows with history", () => {
    const size = (collection) => folded.memory.backingOf({ name: collection }).size;
    const live = (table) => [...truthAt(recording).values()].filter((line) => line.table === table).length;
    expect(["orderbook_trade", "orderbook_wallet_intent", "orderbook_chain_block"].map(size)).toEqual([0, 0, 0]);
    expect(size("orderbook_order_history")).toBe(live("orderbook_active_order"));
    const kept = orderbook.collections.reduce((sum, collection) => sum + size(collection.name), 0);
    const contracts = live("orderbook_owner");
    const roots = ["AccountCore", "router"].length;
    expect(kept).toBeLessThanOrEqual(roots + 2 * contracts + live("orderbook_ownership_handover"));
  });

  test("agrees with every getter that the recording answers", () => {
    const block = recording.blocks.at(-1);
    const context = { ...folded.project.manifest, block, state: folded.folder.state };
    const answer = (calls) => calls.map(({ to, data }) => recording.answer(to, data, block.number));
    const checked = new Set<string>();
    for (const { table, read } of orderbook.readers) {
      for (const [id, entity] of folded.memory.backingOf(table)) {
        try {
          const columns = resolve(read(entity, { ...context, id }), answer);
          expect({ ...entity, ...columns }, `${table.name} ${id}`).toEqual(entity);
          if (Object.keys(columns).length > 0) checked.add(table.name.replace("orderbook_", ""));
        } catch (error) {
          if (!(error instanceof GetterError)) throw error;
        }
      }
    }
    const due = "owner ownership_handover authority_pointer account balance spot_token spot_market active_order";
    const alsoDue = "last_trade passive_band passive_position wallet_trigger";
    expect([...checked]).toEqual(expect.arrayContaining(`${due} ${alsoDue}`.split(" ")));
  });
});
