import { once } from "node:events";
import { constants, createServer } from "node:http2";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Request } from "@substreams/core/proto";
import { expect, onTestFinished, test } from "vitest";
import { Endpoint } from "../../src/sources/substreams/endpoint.js";
import { TransientError } from "../../src/support/errors.js";
import { TestNode } from "../support/node.js";
import { emptyChain } from "../support/substreams/foreign.js";
import { listening } from "../support/substreams/scenario.js";
import { SubstreamsServer } from "../support/substreams/server.js";

const open = (url, request = {}) => new Endpoint({ url }).stream(new Request(request), new AbortController().signal);

async function serve(onStream) {
  const server = createServer().on("stream", (stream) => onStream(stream.on("error", () => {}).resume()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

test("a long stream does not hold what it has delivered", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heldBytes = () => {
    // The first collection frees its buffers in the background, and the second waits for that.
    collect();
    collect();
    return process.memoryUsage().arrayBuffers;
  };
  const output = new Uint8Array(2 ** 20);
  const url = await listening(new SubstreamsServer(new TestNode(emptyChain(100)), { outputOf: () => output }));
  const messages = open(url, { startBlockNum: 1n });
  const before = heldBytes();
  for (let i = 0; i <= 100; i++) await messages.next();
  const held = heldBytes() - before;
  await messages.return(undefined);
  expect(held).toBeLessThan(30 * output.length);
});

const respond = (stream) => stream.respond({ ":status": 200, "content-type": "application/grpc" });

test.for([
  ["is closed without an answer", (stream) => stream.on("end", () => stream.close(constants.NGHTTP2_NO_ERROR))],
  ["is refused", (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)],
  ["loses its connection", (stream) => stream.session.destroy()],
  ["ends without a status", (stream) => respond(stream) ?? stream.end()],
  ["ends inside a message", (stream) => respond(stream) ?? stream.end(Uint8Array.of(0, 0, 0, 0, 9, 1))],
])("a stream that %s fails at once, to be tried again", async ([, onStream]) => {
  const { url } = await serve(onStream);
  await expect(open(url).next()).rejects.toThrow(TransientError);
});

test("an endpoint that is not there is named as unavailable", async () => {
  const { server, url } = await serve(() => {});
  await once(server.close(), "close");
  await expect(open(url).next()).rejects.toThrow(/failed \(Unavailable: connect ECONNREFUSED 127\.0\.0\.1:\d+\)/);
});
