// The source over real sockets.
import { once } from "node:events";
import { createServer } from "node:http";
import { pipeline, Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { createRpcSource } from "../../../src/sources/rpc/index.js";
import { silentLog } from "../../../src/support/log.js";
import { projectOf } from "../../support/fold.js";
import { ancestorOf, straightChain, TestNode } from "../../support/node.js";
import { contentOf, expectedContent, morpho, Reader } from "./harness.js";

const { signal } = new AbortController();

function sourceOf(url, options = {}) {
  const source = createRpcSource({ project: projectOf(morpho.manifest), urls: [url], log: silentLog, ...options });
  onTestFinished(() => source.close());
  return source;
}

async function urlOf(node, scheme) {
  const url = await node.listen();
  onTestFinished(() => node.close());
  return url.replace("http", scheme);
}

async function serve(handle) {
  const server = createServer(async (request, response) =>
    handle(request, response, JSON.parse(Buffer.concat(await request.toArray()))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function expectReplay(node, source) {
  const reader = await new Reader().read(source, { to: node.finalized, finalOnly: true });
  expect(contentOf(reader.records)).toEqual(await expectedContent(node, node.finalized));
}

test.for(["http", "ws"])("a replay over %s outlasts limits and dropped connections", async (scheme) => {
  const node = new TestNode(morpho, { maxRange: 50, maxBatch: 50, failureRate: 0.05, noLogTimestamps: true });
  await expectReplay(node, sourceOf(await urlOf(node, scheme)));
});

test("a pushed head wakes the follower", async () => {
  const head = straightChain(morpho);
  const node = new TestNode(morpho, {}, ancestorOf(head, 50));
  const reader = new Reader();
  const reading = reader.read(sourceOf(await urlOf(node, "ws"), { pollIntervalMs: 3_600_000 }));
  for (const number of [50, 51, 60]) {
    node.setHead(ancestorOf(head, number));
    await vi.waitFor(() => expect(reader.tip?.number).toBe(number), { timeout: 60_000 });
  }
  reader.stop();
  await reading;
});

test("headers and credentials are sent, and gzip is read, even where some bodies are cut off", async () => {
  const node = new TestNode(morpho);
  const seen = new Set();
  const url = await serve(({ headers, socket }, response, payload) => {
    seen.add(`${headers["x-key"]} ${headers.authorization} ${headers["accept-encoding"]}`);
    const body = gzipSync(node.respond(payload).body);
    response.writeHead(200, { "content-encoding": "gzip", "content-length": body.length });
    if (node.requests % 3 > 0) response.end(body);
    else response.write(body.subarray(0, body.length / 2), () => socket.destroy());
  });
  await expectReplay(node, sourceOf(url.replace("//", "//user:pass@"), { headers: { "X-Key": "k" } }));
  expect([...seen]).toEqual([`k Basic ${btoa("user:pass")} gzip`]);
});

const MEBIBYTE = Buffer.alloc(2 ** 20, " ");

test.for([
  ["an endless body", {}, MEBIBYTE],
  ["a body that unzips without end", { "content-encoding": "gzip" }, gzipSync(MEBIBYTE)],
])("%s is refused at the limit", async ([, headers, chunk]) => {
  function* endless() {
    for (;;) yield chunk;
  }
  const url = await serve((_, response) =>
    pipeline(Readable.from(endless()), response.writeHead(200, headers), () => {}),
  );
  await expect(sourceOf(url).heights(signal)).rejects.toThrow(
    `RPC endpoint 1 (${new URL(url).host}) answered eth_chainId with more than the limit of 64 MiB: check the URL, or use another provider.`,
  );
});

test("an error shows no part of the URL or the headers that could be a key", async () => {
  const url = await serve(({ url: path, headers }, response, { id }) => {
    const message = `bad ${path} ${headers.authorization} ${headers["x-key"]}`;
    response.writeHead(401).end(JSON.stringify({ id, error: { code: -32000, message } }));
  });
  const source = sourceOf(`${url.replace("//", "//someone:hunter2@")}/v2/pathkey?token=querykey`, {
    headers: { "x-key": "headerkey" },
    giveUpAfterMs: 0,
  });
  await expect(source.heights(signal)).rejects.toThrow('with "bad /v2/***?token=*** Basic *** ***"');
});

test.for(["http", "ws"])("a closed port over %s is named, without the key", async (scheme) => {
  const node = new TestNode(morpho);
  const url = (await node.listen()).replace("http", scheme);
  await node.close();
  await expect(sourceOf(`${url}/secret`, { giveUpAfterMs: 0 }).heights(signal)).rejects.toThrow(
    `RPC endpoint 1 (${new URL(url).host}) cannot be reached (ECONNREFUSED), after 0 s of trying: check the URL and its key, and that the node is up.`,
  );
});

test.for([
  [
    { urls: ["127.0.0.1:8545/secret"] },
    "RPC endpoint 1 is not a URL: start it with http://, https://, ws:// or wss://.",
  ],
  [{ crossCheck: true }, "--cross-check compares two endpoints: give a second one with --rpc."],
  [
    { headers: { a: "b\r\nc: d" } },
    'An RPC header has a character that HTTP forbids: write it as "Name: value", on one line.',
  ],
])("refuses %o", ([options, message]) => {
  expect(() => sourceOf("http://127.0.0.1:1", options)).toThrow(message);
});
