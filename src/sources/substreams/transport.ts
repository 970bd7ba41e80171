// gRPC over one HTTP/2 connection. connect-node's own client (1.7) does not suit a stream that runs for days: it holds
// every chunk until the stream ends, and waits for ever on a stream that is closed before its answer.
import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from "node:http2";
import { Readable } from "node:stream";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import type { UniversalClientRequest, UniversalClientResponse } from "@connectrpc/connect/protocol";
import { createTransport } from "@connectrpc/connect/protocol-grpc";
import { compressionBrotli, compressionGzip } from "@connectrpc/connect-node";
import { messageOf } from "../../support/errors.js";

/** HTTP/2's default of 64 KiB would hold a backfill to that much a round trip. */
const WINDOW_BYTES = 2 ** 23;
const MAX_MESSAGE_BYTES = 2 ** 28;

/** The signal closes the connection, and fails any call on it. */
export function openTransport(baseUrl: string, signal: AbortSignal): Transport {
  const session = connect(baseUrl, { settings: { initialWindowSize: WINDOW_BYTES } });
  session.once("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  // A session's failure reaches its streams too, and is reported there.
  session.on("error", () => {});
  signal.addEventListener("abort", () => session.destroy(), { once: true });
  return createTransport({
    httpClient: (request) => send(session, request),
    baseUrl,
    useBinaryFormat: true,
    interceptors: [],
    acceptCompression: [compressionGzip, compressionBrotli],
    sendCompression: null,
    compressMinBytes: 0,
    readMaxBytes: MAX_MESSAGE_BYTES,
    writeMaxBytes: MAX_MESSAGE_BYTES,
  });
}

function send(session: ClientHttp2Session, request: UniversalClientRequest): Promise<UniversalClientResponse> {
  const { method, url, header, body = [] } = request;
  return new Promise((resolve, reject) => {
    const stream = session.request({
      ...Object.fromEntries(header),
      ":method": method,
      ":path": new URL(url).pathname,
    });
    const trailer = new Headers();
    stream.once("trailers", (fields) => copyHeaders(fields, trailer));
    stream.once("response", (fields) => {
      resolve({ status: fields[":status"] ?? 0, header: copyHeaders(fields, new Headers()), body: stream, trailer });
    });
    stream.on("error", (error) => reject(new ConnectError(messageOf(error.cause ?? error), Code.Unavailable)));
    stream.once("close", () => reject(new ConnectError("the stream was closed without an answer", Code.Unavailable)));
    Readable.from(body).on("error", reject).pipe(stream);
  });
}

function copyHeaders(fields: IncomingHttpHeaders, headers: Headers): Headers {
  for (const [name, value] of Object.entries(fields)) if (!name.startsWith(":")) headers.append(name, String(value));
  return headers;
}
