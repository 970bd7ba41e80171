/** The largest answer that is read, after decompression. */
export const MAX_RESPONSE_BYTES = 64 * 2 ** 20;

export interface RpcRequest {
  readonly jsonrpc: "2.0";
  /** Unique on its transport. */
  readonly id: number;
  readonly method: string;
  readonly params: readonly unknown[];
}

export interface RpcResponse {
  /** As in HTTP. */
  readonly status: number;
  readonly retryAfter?: string | undefined;
  readonly bytes: number;
  /** Parses the body, once, and throws if it is not JSON. */
  json(): unknown;
}

/** A way to one endpoint. It neither retries nor times out. */
export interface Transport {
  /** Rejects with `OversizeError` past `maxBytes`, and with any other error if the connection fails or the signal aborts. */
  send(payload: RpcRequest | readonly RpcRequest[], maxBytes: number, signal: AbortSignal): Promise<RpcResponse>;
  /** Asks to hear of new heads, where the endpoint can push them. */
  onHead?(listener: () => void): void;
  close(): void;
}

export type Connect = (url: URL, headers: Readonly<Record<string, string>>) => Transport;

export class OversizeError extends Error {
  override name = "OversizeError";
}
