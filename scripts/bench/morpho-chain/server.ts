import { createServer } from "node:http";
import { RpcError, seeded } from "../../../test/support/node.js";
import { quantity } from "./encoding.js";
import { CHAIN_ID, MORPHO } from "./history.js";

const FAILURES = [
  (response) => response.destroy(),
  (response) => response.writeHead(429).end("Too Many Requests"),
  (response) => response.writeHead(502).end("<html>Bad Gateway</html>"),
];

export function serve({ head, blocks, logs, logBytes, expected }, options) {
  const numberByHash = new Map(blocks.map((block, n) => [block.hash, n]));
  const tags = new Map([
    ["earliest", 0],
    ["latest", head],
    ["pending", head],
    ["safe", Math.max(0, head - 32)],
    ["finalized", Math.max(0, head - 64)],
  ]);
  const zeroCounts = () => ({ http: 0, bytes: 0, methods: Object.create(null), since: process.cpuUsage() });
  const random = seeded(options.seed);
  let counts = zeroCounts();

  // A result is a list of strings and buffers, written as they are.
  const json = (value) => [JSON.stringify(value)];
  const blockAt = (n, full) => [blocks[n]?.[full ? "withTransactions" : "withHashes"] ?? "null"];
  function blockNumber(tag) {
    if (tags.has(tag)) return tags.get(tag);
    if (/^0x[0-9a-f]+$/i.test(tag)) return Number(tag);
    throw new RpcError(-32602, `invalid block number ${JSON.stringify(tag)}`);
  }
  /** An address or topic filter as a set; null when it lets everything through. */
  function allowed(filter) {
    const values = [filter ?? []].flat();
    return values.length === 0 || values.includes(null) ? null : new Set(values.map((value) => value.toLowerCase()));
  }

  function getLogs({ address, topics, fromBlock, toBlock, blockHash }) {
    if (blockHash && (fromBlock || toBlock))
      throw new RpcError(-32602, "cannot specify both BlockHash and FromBlock/ToBlock, choose one or the other");
    const from = blockHash ? numberByHash.get(blockHash.toLowerCase()) : blockNumber(fromBlock ?? "latest");
    const to = blockHash ? from : blockNumber(toBlock ?? "latest");
    if (from === undefined) throw new RpcError(-32000, "unknown block");
    if (from > to) throw new RpcError(-32602, "invalid block range params");
    if (to > head) throw new RpcError(-32602, "block range extends beyond current head block");
    const maxRange = options["max-range"];
    if (maxRange > 0 && to - from >= maxRange)
      throw new RpcError(-32614, `eth_getLogs is limited to a ${maxRange} range`);
    if (allowed(address)?.has(MORPHO) === false) return ["[]"];

    const wanted = (topics ?? []).map(allowed);
    const spans = []; // Neighbouring matches merge, so an unselective filter is one zero-copy slice.
    let matches = 0;
    for (let i = blocks[from].firstLog; i < blocks[to].endLog; i++) {
      const log = logs[i];
      if (wanted.length > log.topics.length || !wanted.every((set, k) => set === null || set.has(log.topics[k])))
        continue;
      matches++;
      if (spans.at(-1)?.end === log.start) spans.at(-1).end = log.end;
      else spans.push({ start: log.start, end: log.end });
    }
    if (options["max-logs"] > 0 && matches > options["max-logs"])
      throw new RpcError(-32005, `query returned more than ${options["max-logs"]} results`);
    if (matches > 0) spans.at(-1).end--; // The last comma.
    const slices = spans.map(({ start, end }) => logBytes.subarray(start, end));
    return ["[", slices.length === 1 ? slices[0] : Buffer.concat(slices), "]"];
  }

  const methods = new Map(
    Object.entries({
      eth_chainId: () => json(quantity(CHAIN_ID)),
      net_version: () => json(String(CHAIN_ID)),
      eth_blockNumber: () => json(quantity(head)),
      eth_getBlockByNumber: (tag, full) => blockAt(blockNumber(tag), full),
      eth_getBlockByHash: (hash, full) => blockAt(numberByHash.get(hash.toLowerCase()), full),
      eth_getLogs: getLogs,
      bench_expected: () => json(expected),
      bench_counts() {
        const { since, ...rest } = counts;
        const { user, system } = process.cpuUsage(since);
        return json({ ...rest, cpuSeconds: (user + system) / 1e6 });
      },
      bench_reset() {
        counts = zeroCounts();
        return json(true);
      },
    }),
  );

  const isCounted = (call) => !String(call?.method).startsWith("bench_");
  function answer(call) {
    const opening = `{"jsonrpc":"2.0","id":${JSON.stringify(call?.id ?? null)},`;
    try {
      if (typeof call?.method !== "string") throw new RpcError(-32600, "invalid request");
      if (isCounted(call)) counts.methods[call.method] = (counts.methods[call.method] ?? 0) + 1;
      if (!methods.has(call.method))
        throw new RpcError(-32601, `the method ${call.method} does not exist/is not available`);
      return [`${opening}"result":`, ...methods.get(call.method)(...(call.params ?? [])), "}"];
    } catch (error) {
      return [
        `${opening}"error":${JSON.stringify({ code: error instanceof RpcError ? error.code : -32602, message: error.message })}}`,
      ];
    }
  }

  function respond(body, response) {
    let request = null;
    try {
      request = JSON.parse(body);
    } catch {
      return response
        .writeHead(200, { "content-type": "application/json" })
        .end('{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"parse error"}}');
    }
    const parts = Array.isArray(request)
      ? ["[", ...request.flatMap((call, i) => [i > 0 ? "," : "", ...answer(call)]), "]"]
      : answer(request);
    const bytes = parts.reduce((sum, part) => sum + Buffer.byteLength(part), 0);
    const send = () => {
      response.writeHead(200, { "content-type": "application/json", "content-length": bytes });
      response.cork();
      for (const part of parts) response.write(part);
      response.end();
    };
    if (![request].flat().some(isCounted)) return send();
    counts.http++;
    counts.bytes += bytes;
    const finish =
      random() < options["failure-percent"] / 100
        ? () => FAILURES[Math.floor(random() * FAILURES.length)](response)
        : send;
    if (options["latency-ms"] > 0) setTimeout(finish, options["latency-ms"]);
    else finish();
  }

  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    let body = "";
    request
      .setEncoding("utf8")
      .on("data", (chunk) => (body += chunk))
      .on("end", () => respond(body, response));
  });
  server.listen({ host: "127.0.0.1", port: options.port, backlog: 4096 }, () => {
    const url = `http://127.0.0.1:${server.address().port}`;
    console.log(
      JSON.stringify({
        url,
        chainId: CHAIN_ID,
        morpho: MORPHO,
        head,
        lastBlock: expected.lastBlock,
        logs: expected.logs,
        snapshots: expected.snapshots,
      }),
    );
  });
}
