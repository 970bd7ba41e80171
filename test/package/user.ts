// A program of a user of the installed package. .ci/checks/package.sh type-checks it and runs it.
import assert from "node:assert";
import { messagesOf, messageToJson, replay, type SinkPlan, TABLES } from "blockrows";
import * as consumer from "blockrows/consumer";
import { projectComet } from "blockrows/margin";
import * as orderbook from "blockrows/orderbook";
import erc4626 from "./module.mjs";

assert(Object.keys(consumer).length > 0 && Object.keys(orderbook).length > 0);

// @ts-expect-error A row is typed, so an empty object is not one.
assert.throws(() => projectComet({}, { timestamp: 0 }));

const printer: SinkPlan = {
  name: "printer",
  tables: TABLES,
  finalOnly: false,
  defaultFrom: "deployment",
  open: async ({ identity }) => ({
    async write(batch) {
      for (const message of messagesOf(batch)) console.log(messageToJson(message, identity));
    },
    async close() {},
  }),
};

await replay({
  manifest: "deployment.json",
  modules: [erc4626],
  rpc: process.env.RPC_URL,
  from: 0,
  to: 500,
  sinks: [printer],
});
