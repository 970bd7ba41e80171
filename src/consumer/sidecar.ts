// The three answers over HTTP, for gates in other languages.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { BlockrowsError, messageOf } from "../support/errors.js";
import { printable } from "../support/printable.js";
import type { Consumer } from "./consumer.js";
import type { Query } from "./types.js";

type AnyConsumer = Consumer<Record<string, object>>;
type Reply = readonly [code: number, body: object];

const LOOPBACK = /^(?<host>localhost|127(\.\d{1,3}){3}|\[::1\])(:(?<port>\d{1,5}))?$/i;

/** Only a current answer is a success, so a client that checks nothing but the status code fails closed. */
const CODES = { current: 200, unknown: 404, stale: 503 };

export interface Sidecar {
  readonly url: string;
  close(): Promise<void>;
}

/** Takes `PORT` or `HOST:PORT`, and refuses any host but loopback, since the sidecar has no authentication. */
export function sidecarAddress(address: string): { host: string; port: number } {
  const { host, port } = LOOPBACK.exec(address.replace(/^:?(?=\d+$)/, "127.0.0.1:"))?.groups ?? {};
  if (host && Number(port) < 65_536) return { host, port: Number(port) };
  throw new BlockrowsError(`The sidecar cannot listen on ${address}: give a loopback address such as 127.0.0.1:8081.`);
}

export async function serve<Rows>(consumer: Consumer<Rows>, address: string): Promise<Sidecar> {
  const { host, port } = sidecarAddress(address);
  const server = createServer((request, response) => {
    const [code, body] = reply(consumer as AnyConsumer, request);
    const headers = {
      "content-type": "application/json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
    };
    response.writeHead(code, headers).end(`${printable(JSON.stringify(body))}\n`);
  });
  await once(server.listen(port, host.replace(/[[\]]/g, "")), "listening").catch((error) => {
    throw new BlockrowsError(`The sidecar cannot listen on ${address} (${messageOf(error)}): choose another port.`);
  });
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function reply(consumer: AnyConsumer, { method, url = "", headers }: IncomingMessage): Reply {
  // A web page can point its own name at loopback, but cannot change the Host that it sends.
  if (!LOOPBACK.test(headers.host ?? "")) return [403, { error: "Address the sidecar by a loopback name." }];
  if (method !== "GET") return [405, { error: "Use GET." }];
  try {
    return route(consumer, new URL(url, "http://localhost"));
  } catch (error) {
    return [400, { error: messageOf(error) }];
  }
}

function route(consumer: AnyConsumer, { pathname, searchParams }: URL): Reply {
  const [, resource, chain = "", ...rest] = pathname.split("/").map(decodeURIComponent);
  if (resource === "readyz") return [consumer.isCurrent() ? 200 : 503, { streams: consumer.streams() }];
  const [table, key] = rest;
  if (resource === "rows" && table && key && rest.length === 2) {
    const answer = consumer.get({ ...queryOf(chain, searchParams), table, key });
    return [CODES[answer.status], answer];
  }
  const asked = [...searchParams].filter(([name]) => name !== "max_age");
  if (resource === "view" && rest.length === 0 && asked.length > 0) {
    return view(consumer, queryOf(chain, searchParams), asked);
  }
  // Not 404, which would read as an unknown key.
  return [400, { error: "Ask for /rows/CHAIN/TABLE/KEY, /view/CHAIN?TABLE=KEY&TABLE=KEY or /readyz." }];
}

function view(consumer: AnyConsumer, query: Query, asked: readonly [table: string, key: string][]): Reply {
  const view = consumer.view({ ...query, tables: asked.map(([table]) => table) });
  if (view.status === "stale") return [CODES.stale, view];
  const answers = asked.map(([table, key]) => ({ table, key, ...view.get(table, key) }));
  const status =
    (["stale", "unknown"] as const).find((worst) => answers.some((one) => one.status === worst)) ?? "current";
  return [CODES[status], { status, block: view.block, answers }];
}

function queryOf(chain: string, parameters: URLSearchParams): Query {
  const maxAge = parameters.get("max_age") ?? undefined;
  if (!/^\d{1,15}$/.test(chain)) throw new BlockrowsError("Give the chain as its id, such as 1.");
  if (!/^\d{1,15}$/.test(maxAge ?? "0")) throw new BlockrowsError("Give max_age as whole seconds, such as 30.");
  return { chainId: Number(chain), maxAgeSeconds: maxAge === undefined ? undefined : Number(maxAge) };
}
