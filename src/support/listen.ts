// What every --listen shares: the address, and a server that web pages cannot reach on loopback.
import { once } from "node:events";
import { createServer, type RequestListener, type ServerResponse } from "node:http";
import { type AddressInfo, BlockList, isIPv6 } from "node:net";
import { BlockrowsError, messageOf } from "./errors.js";
import { printable } from "./printable.js";

const ADDRESS = /^(?<host>[\w.-]+|\[[\da-f:.]+\])(:(?<port>\d{1,5}))?$/i;
const REQUEST_TIMEOUT_MS = 10_000;

export interface ListenAddress {
  /** As a URL has it, so IPv6 is in brackets. */
  readonly host: string;
  readonly port: number;
}

export interface Listener {
  readonly url: string;
  close(): Promise<void>;
}

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

const bare = (host: string) => host.replace(/[[\]]/g, "");

export function isLoopback(host: string): boolean {
  return /^localhost$/i.test(host) || loopback.check(bare(host), isIPv6(bare(host)) ? "ipv6" : "ipv4");
}

/** Takes `HOST:PORT`, or a port alone, which means loopback. */
export function parseListen(text: string): ListenAddress {
  const { host, port } = ADDRESS.exec(text.trim().replace(/^:?(?=\d+$)/, "127.0.0.1:"))?.groups ?? {};
  if (host && Number(port) < 65_536) return { host, port: Number(port) };
  // The text is not shown, because it may be an RPC URL in the wrong place.
  throw new BlockrowsError("--listen is not an address: give a port such as 8080, or HOST:PORT.");
}

export function sendJson(response: ServerResponse, code: number, body: unknown): void {
  response.writeHead(code, { "content-type": "application/json" }).end(`${printable(JSON.stringify(body))}\n`);
}

/** Serves GET and HEAD requests. */
export async function listen({ host, port }: ListenAddress, respond: RequestListener): Promise<Listener> {
  const bound = () => server.address() as AddressInfo;
  const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, connectionsCheckingInterval: REQUEST_TIMEOUT_MS };
  const server = createServer(timeouts, (request, response) => {
    response.setHeader("cache-control", "no-store").setHeader("x-content-type-options", "nosniff");
    const named = ADDRESS.exec(request.headers.host ?? "")?.groups?.host ?? "";
    // A web page can point its own name at loopback, but cannot change the Host that it sends.
    if (isLoopback(bound().address) && !isLoopback(named) && named !== host) {
      sendJson(response, 403, { error: "Address this server by a loopback name." });
    } else if (request.method !== "GET" && request.method !== "HEAD") {
      sendJson(response.setHeader("allow", "GET, HEAD"), 405, { error: "Use GET." });
    } else respond(request, response);
  });
  // Clients must leave the process enough file descriptors for its own work.
  server.maxConnections = 512;
  await once(server.listen(port, bare(host)), "listening").catch((error) => {
    throw new BlockrowsError(`Cannot listen on ${host}:${port} (${messageOf(error)}): choose another port or host.`);
  });
  return {
    url: `http://${host}:${bound().port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
