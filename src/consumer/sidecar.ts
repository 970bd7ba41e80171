// The three answers over HTTP, for gates in other languages.
import { BlockrowsError, messageOf } from "../support/errors.js";
import { isLoopback, type ListenAddress, type Listener, listen, parseListen, sendJson } from "../support/listen.js";
import type { Consumer } from "./consumer.js";
import type { Query } from "./types.js";

type AnyConsumer = Consumer<Record<string, object>>;
type Reply = readonly [code: number, body: object];

/** Only a current answer is a success, so a client that checks nothing but the status code fails closed. */
const CODES = { current: 200, unknown: 404, stale: 503 };

export type Sidecar = Listener;

/** Takes `PORT` or `HOST:PORT`, and refuses any host but loopback, since the sidecar has no authentication. */
export function sidecarAddress(text: string): ListenAddress {
  const address = parseListen(text);
  if (isLoopback(address.host)) return address;
  throw new BlockrowsError(`The sidecar cannot listen on ${text}: give a loopback address such as 127.0.0.1:8081.`);
}

export async function serve<Rows>(consumer: Consumer<Rows>, address: string): Promise<Sidecar> {
  return listen(sidecarAddress(address), ({ url = "" }, response) =>
    sendJson(response, ...reply(consumer as AnyConsumer, url)),
  );
}

function reply(consumer: AnyConsumer, url: string): Reply {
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
