// A risk gate that fails closed: it allows a borrow only while a Morpho market's row is current and has the liquidity.
//
//   node examples/gate.mjs pubsub://PROJECT/TOPIC SNAPSHOT CHAIN_ID
//
// Each line of its input is a market id and an amount in loan token atoms. It answers each with allow or deny.
import { createInterface } from "node:readline";
import { startReplica } from "blockrows/consumer";

const [topic, snapshot, chainId] = process.argv.slice(2);
if (!chainId) {
  console.error("Usage: node gate.mjs pubsub://PROJECT/TOPIC SNAPSHOT_FILE_OR_URL CHAIN_ID");
  process.exit(2);
}

const replica = await startReplica({ topic, snapshot, maxAgeSeconds: 30 });
replica.on("problem", ({ message }) => console.error(message));

function decide(marketId, amount) {
  if (!/^\d+$/.test(amount)) return "deny: the amount is not a whole number";
  const answer = replica.get({
    chainId: Number(chainId),
    table: "uniswap_margin_markets_morpho_blue_market_state",
    key: `morpho_blue:${marketId.toLowerCase()}`,
  });
  if (answer.status === "unknown") return "deny: the market is unknown";
  if (answer.status === "stale") return `deny: the row is stale (${answer.reason})`;
  const liquidity = BigInt(answer.row.total_supply_assets) - BigInt(answer.row.total_borrow_assets);
  return BigInt(amount) <= liquidity ? "allow" : `deny: only ${liquidity} can be borrowed`;
}

for await (const line of createInterface({ input: process.stdin })) {
  const [marketId, amount = ""] = line.trim().split(/\s+/);
  console.log(decide(marketId, amount));
}
await replica.close();
