import http from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { type Connect, OversizeError } from "./transport.js";

/** `node:http` costs far less to load and to run than `fetch`. Redirects are not followed, as they would take the keys along. */
export const connectHttp: Connect = (url, extraHeaders) => {
  const { Agent, request } = url.protocol === "https:" ? https : http;
  const agent = new Agent({ keepAlive: true });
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
      const { chunks, bytes } = await readAll(
        zipped ? pipeline(response, createGunzip(), () => {}) : response,
        maxBytes,
      );
      return {
        status: response.statusCode ?? 0,
        retryAfter: response.headers["retry-after"],
        bytes,
        json: () => JSON.parse(textOf(chunks.splice(0), bytes)),
      };
    },
    close: () => agent.destroy(),
  };
};

/** Answers are joined here in turn. A new buffer for each costs page faults, and brings on full collections. */
let joined = Buffer.alloc(0);

function textOf(chunks: readonly Buffer[], bytes: number): string {
  if (joined.length < bytes) joined = Buffer.allocUnsafe(Math.ceil(1.25 * bytes));
  let end = 0;
  for (const chunk of chunks) end += chunk.copy(joined, end);
  return joined.toString("utf8", 0, end);
}

function readAll(stream: Readable, maxBytes: number): Promise<{ chunks: Buffer[]; bytes: number }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    stream.on("error", reject);
    stream.on("end", () => resolve({ chunks, bytes }));
    stream.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) stream.destroy(new OversizeError());
    });
  });
}
