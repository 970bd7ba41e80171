// Short ways to write messages, and to put them on the wire.
export const MARKETS = "uniswap_margin_markets_morpho_blue_market_state";
export const NOW = Date.now();

const sequence = (block, index) => ((BigInt(block) << 64n) | BigInt(index)).toString().padStart(39, "0");

/** Unless told otherwise, each offset is a block of its own, with that number. */
export function apply(offset, key, columns, { block = offset, table = MARKETS, ...rest } = {}) {
  const envelope = { block_hash: `0x${block}`, block_num: block, chain_id: 1, global_sequence: sequence(block, 0) };
  const row = { ...envelope, index: 0, ordering_key: key, timestamp: Math.floor(NOW / 1000), ...columns };
  return { action: "APPLY", table, row, stream_id: "s1", offset, commit_offset: offset, ...rest };
}

export function undo(offset, commitOffset, { table, row }) {
  const reorg_context = { last_valid_global_sequence: sequence(row.block_num - 1, 2n ** 64n - 1n) };
  return { action: "UNDO", table, row, stream_id: "s1", offset, commit_offset: commitOffset, reorg_context };
}

export function head(lastOffset, { stream_id = "s1", ...fields } = {}) {
  const block = { block_num: lastOffset, block_hash: `0x${lastOffset}`, timestamp: Math.floor(NOW / 1000) };
  const rest = { finalized_block_num: 0, last_offset: lastOffset, opening_offset: 0, distrusted_keys: [] };
  const whole = { chain_id: 1, tables: [MARKETS], ...block, ...rest, sent_at: NOW + lastOffset, ...fields };
  return { action: "HEAD", stream_id, head: whole };
}

export function delivery(message) {
  const { action, table, stream_id, offset, commit_offset, row } = message;
  const given = Object.entries({ action, table, stream_id, offset, commit_offset, chain_id: 1, encoding: "json" });
  const attributes = Object.fromEntries(given.filter(([, value]) => value).map(([name, value]) => [name, `${value}`]));
  return { data: Buffer.from(JSON.stringify(message)), attributes, orderingKey: row?.ordering_key ?? "head" };
}

export function snapshotText({ stream_id, head }, messages) {
  const rows = messages.map(({ table, row }) => ({ action: "APPLY", table, row }));
  const lines = [{ action: "SNAPSHOT", stream_id, rows: rows.length, head }, ...rows];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** A market's fee, or why there is none. */
export function feeOf(consumer, key) {
  const answer = consumer.get({ chainId: 1, table: MARKETS, key });
  return answer.row?.fee ?? answer.reason ?? answer.status;
}
