// One call of sf.substreams.rpc.v2.Stream/Blocks, with its failures sorted into those that pass and those that do not.
import { Code, ConnectError } from "@connectrpc/connect";
import { streamBlocks } from "@substreams/core";
import type { BlockScopedData, Request, Response } from "@substreams/core/proto";
import type { BlockHeader } from "../../rows/row.js";
import { BlockrowsError, TransientError } from "../../support/errors.js";
import { openTransport } from "./transport.js";

export interface EndpointOptions {
  /** `host:port` means TLS. */
  readonly url: string;
  readonly apiKey?: string;
  readonly token?: string;
  /** A stream that says nothing for this long is dead. */
  readonly silenceMs?: number;
}

/** A busy server may leave a minute between progress messages. */
const SILENCE_MS = 150_000;
const MAX_REASON_LENGTH = 600;

const CREDENTIALS = "set SUBSTREAMS_API_KEY or SUBSTREAMS_API_TOKEN to a valid one";
const REQUEST = "check the package, and that the endpoint serves its chain";

/** Any other failure is tried again. A module's panic, a full store and a bad cursor are all invalid arguments. */
const REMEDIES: Partial<Record<Code, string>> = {
  [Code.Unauthenticated]: CREDENTIALS,
  [Code.PermissionDenied]: CREDENTIALS,
  [Code.InvalidArgument]: REQUEST,
  [Code.FailedPrecondition]: REQUEST,
  [Code.Unimplemented]: "give the URL of a Substreams endpoint",
};

export class Endpoint {
  readonly #url: string;
  readonly #secrets: readonly string[];
  readonly #headers: Record<string, string>;
  readonly #silenceMs: number;

  constructor({ url, apiKey, token, silenceMs = SILENCE_MS }: EndpointOptions) {
    this.#url = parseUrl(url);
    this.#secrets = [apiKey, token].filter((secret): secret is string => Boolean(secret));
    if (this.#secrets.some((secret) => /[^\x21-\x7e]/.test(secret))) {
      throw new BlockrowsError(`The Substreams key or token holds a space or a stray character: ${CREDENTIALS}.`);
    }
    this.#headers = {
      // Some servers demand it of a package that makes calls. Ours are pinned to their block.
      "x-substreams-acknowledge-non-deterministic": "true",
      ...(apiKey && { "x-api-key": apiKey }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    this.#silenceMs = silenceMs;
  }

  /** Each call has a connection of its own, so none inherits a dead one. It is closed when the caller leaves the loop. */
  async *stream(request: Request, signal: AbortSignal): AsyncGenerator<Response["message"]> {
    const call = new AbortController();
    const hangUp = () => call.abort();
    let listening = true;
    const watchdog = setTimeout(() => listening && hangUp(), this.#silenceMs);
    signal.addEventListener("abort", hangUp);
    try {
      signal.throwIfAborted();
      // The cast is between the two builds of connect's types: @substreams/core declares the CommonJS one.
      const transport = openTransport(this.#url, call.signal) as unknown as Parameters<typeof streamBlocks>[0];
      for await (const { message } of streamBlocks(transport, request, { headers: this.#headers })) {
        if (message.case === "fatalError") {
          const reason = this.#quote(`${message.value.module}: ${message.value.reason}`);
          throw new BlockrowsError(`The Substreams package failed in ${reason}: ${REQUEST}.`);
        }
        listening = false;
        yield message;
        listening = true;
        watchdog.refresh();
      }
      // A stream that this side cut may still end cleanly.
      call.signal.throwIfAborted();
    } catch (error) {
      signal.throwIfAborted();
      throw call.signal.aborted ? new TransientError("The Substreams endpoint went silent.") : this.#explain(error);
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  #explain(error: unknown): unknown {
    if (error instanceof BlockrowsError) return error;
    const { code, rawMessage } = ConnectError.from(error);
    const reason = `${Code[code]}: ${this.#quote(rawMessage)}`;
    // connect reports a stream that is cut inside a message as an invalid argument.
    const remedy = rawMessage.startsWith("protocol error:") ? undefined : REMEDIES[code];
    return remedy
      ? new BlockrowsError(`The Substreams endpoint refused the request (${reason}): ${remedy}.`)
      : new TransientError(`The Substreams endpoint failed (${reason}): check its URL, or try later.`);
  }

  #quote(text: string): string {
    const clean = this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, "…"), text);
    return clean.replace(/\s+/g, " ").slice(0, MAX_REASON_LENGTH);
  }
}

function parseUrl(text: string): string {
  const full = text.includes("://") ? text.trim() : `https://${text.trim()}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new BlockrowsError(
    "--substreams is not an endpoint's address: write HOST:PORT, or http://HOST:PORT without TLS, and put any key in SUBSTREAMS_API_KEY.",
  );
}

/** Block ids come without `0x`. */
export function hashOf(id: string): string {
  return `0x${id.replace(/^0x/, "").toLowerCase()}`;
}

export function headerOf({ clock }: BlockScopedData): BlockHeader {
  if (!clock?.timestamp) throw new TransientError("The Substreams endpoint sent a block without its clock.");
  return { number: Number(clock.number), hash: hashOf(clock.id), timestamp: Number(clock.timestamp.seconds) };
}
