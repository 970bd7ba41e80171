import { grpc } from "google-gax";

export interface CallLimits {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** The request's field that names its resource, and that name. Google routes by it. */
export type Resource = readonly [field: string, name: string];

type Start<Reply> = (
  headers: grpc.Metadata,
  options: grpc.CallOptions,
  onReply: grpc.requestCallback<Reply>,
) => grpc.ClientUnaryCall;

/** Makes one call on a gRPC stub. It rejects with a gRPC status, or with the signal's reason. */
export function unaryCall<Reply>([field, name]: Resource, { timeoutMs, signal }: CallLimits, start: Start<Reply>) {
  return new Promise<Reply>((resolve, reject) => {
    signal?.throwIfAborted();
    const headers = new grpc.Metadata();
    headers.set("x-goog-request-params", `${field}=${encodeURIComponent(name)}`);
    const cancel = () => pending.cancel();
    const pending = start(headers, { deadline: Date.now() + timeoutMs }, (error, reply) => {
      signal?.removeEventListener("abort", cancel);
      if (error) reject(signal?.aborted ? signal.reason : error);
      else resolve(reply as Reply);
    });
    signal?.addEventListener("abort", cancel);
  });
}
