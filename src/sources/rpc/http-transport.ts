import http from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { type Connect, OversizeError, type RpcResponse } from "./transport.js";

const REUSED = { leastBytes: 2 ** 17, mostBytes: 2 ** 21, count: 16 };

/** `node:http` costs far less to load and to run than `fetch`. Redirects are not followed, as they would take the keys along. */
export const connectHttp: Connect = (url, extraHeaders) => {
  const { Agent, request } = url.protocol === "https:" ? https : http;
  const agent = new Agent({ keepAlive: true });
  const spare: Buffer[] = [];
  const headers = {
    "content-type": "application/json",
    "accept-encoding": "gzip",
    "user-agent": "blockrows",
    ...extraHeaders,
  };
  return {
    async send(payload, maxBytes, signal) {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request(url, { method: "POST", agent, headers, signal }, resolve)
          .on("error", reject)
          .end(JSON.stringify(payload));
      });
      const zipped = response.headers["content-encoding"] === "gzip";
      const chunks = await readAll(zipped ? pipeline(response, createGunzip(), () => {}) : response, maxBytes);
      return {
        status: response.statusCode ?? 0,
        retryAfter: response.headers["retry-after"],
        ...bodyOf(chunks, spare),
      };
    },
    close: () => agent.destroy(),
  };
};

/** Large bodies wait for their turn, and so would pile up until a full garbage collection. Their buffers are used again. */
function bodyOf(chunks: readonly Buffer[], spare: Buffer[]): Pick<RpcResponse, "bytes" | "json"> {
  const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
  const reusable = bytes > REUSED.leastBytes && bytes <= REUSED.mostBytes;
  const buffer = reusable ? (spare.pop() ?? Buffer.allocUnsafe(REUSED.mostBytes)) : Buffer.allocUnsafe(bytes);
  let at = 0;
  for (const chunk of chunks) at += chunk.copy(buffer, at);
  return {
    bytes,
    json() {
      const text = buffer.toString("utf8", 0, bytes);
      if (reusable && spare.length < REUSED.count) spare.push(buffer);
      return JSON.parse(text);
    },
  };
}

function readAll(stream: Readable, maxBytes: number): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream.on("error", reject);
    stream.on("end", () => resolve(chunks.splice(0)));
    stream.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) stream.destroy(new OversizeError());
    });
  });
}
