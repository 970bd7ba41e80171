import http from "node:http";
import https from "node:https";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { readBody } from "./body.js";
import type { Connect } from "./transport.js";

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
      const stream = zipped ? pipeline(response, createGunzip(), () => {}) : response;
      const { bytes, takeText } = await readBody(stream, Number(response.headers["content-length"] ?? 0), maxBytes);
      return {
        status: response.statusCode ?? 0,
        retryAfter: response.headers["retry-after"],
        bytes,
        json: () => JSON.parse(takeText()),
      };
    },
    close: () => agent.destroy(),
  };
};
