// Google's libraries find the endpoint and the credentials, and calls then go straight to gRPC as bytes.
// Their own methods lose a key's order after a failure, mix keys in a request, and cannot be cancelled.
import { type ClientConfig, PubSub } from "@google-cloud/pubsub";
import { type ClientStub, type ClientStubOptions, GrpcClient, type GrpcClientOptions, grpc } from "google-gax";
import { credentialsError } from "./pubsub-errors.js";

const GLOBAL_HOST = "pubsub.googleapis.com";

const CHANNEL_OPTIONS = {
  // Channels to one address otherwise share a connection.
  "grpc.use_local_subchannel_pool": 1,
  // Without pings, a connection that a network dropped silently is used until TCP gives up on it.
  "grpc.keepalive_time_ms": 30_000,
  "grpc.keepalive_timeout_ms": 10_000,
  // The default of two minutes would prolong an outage by as much.
  "grpc.max_reconnect_backoff_ms": 5_000,
  // The default lets 64 KB through in a round trip, and a busy block's messages are twenty times that.
  "grpc-node.flow_control_window": 16 * 1024 * 1024,
  // Nothing reads these statistics, and every call would pay for them.
  "grpc.enable_channelz": 0,
};

export interface Call {
  /** Such as `/google.pubsub.v1.Publisher/Publish`. */
  readonly method: string;
  /** The request's field that names its resource, and that name. Google routes by it. */
  readonly resource: readonly [field: string, name: string];
  readonly request: Uint8Array;
}

export interface CallLimits {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface PubSubClient {
  /** Gives the encoded reply. It rejects with a gRPC status, or with the signal's reason. */
  call(call: Call, limits: CallLimits): Promise<Buffer>;
  close(): void;
}

/** Calls take turns on the connections. */
export async function openClient(options: ClientConfig, connections = 1): Promise<PubSubClient> {
  const config = await new PubSub(options).getClientConfig();
  const stubs = await openStubs(config, connections).catch((error) => Promise.reject(credentialsError(error)));
  let turn = 0;
  return {
    call: (call, limits) => callOn(stubs[turn++ % connections] as grpc.Client, call, limits),
    close() {
      for (const stub of stubs) stub.close();
    },
  };
}

/** The stubs that `v1.PublisherClient` would make, without the 150 ms that it spends on the whole API's descriptors. */
function openStubs(config: ClientConfig, count: number): Promise<grpc.Client[]> {
  const factory = new GrpcClient(config as GrpcClientOptions);
  // A key file then signs its own tokens, and needs no exchange for them.
  Object.assign(factory.auth, { useJWTAccessWithScope: true, defaultServicePath: GLOBAL_HOST });
  const { servicePath = GLOBAL_HOST, port = 443 } = config;
  const options = { ...config, ...CHANNEL_OPTIONS, servicePath, port } as ClientStubOptions;
  const isCustomHost = config.servicePath !== undefined;
  const open = () => factory.createStub(grpc.Client as typeof ClientStub, options, isCustomHost);
  return Promise.all(Array.from({ length: count }, open));
}

const asBuffer = ({ buffer, byteOffset, byteLength }: Uint8Array) => Buffer.from(buffer, byteOffset, byteLength);

function callOn(stub: grpc.Client, { method, resource, request }: Call, { timeoutMs, signal }: CallLimits) {
  return new Promise<Buffer>((resolve, reject) => {
    signal?.throwIfAborted();
    const headers = new grpc.Metadata();
    headers.set("x-goog-request-params", `${resource[0]}=${encodeURIComponent(resource[1])}`);
    const options = { deadline: Date.now() + timeoutMs };
    const cancellable = signal && callsEndedBy(signal);
    const call = withoutStackTraces(() =>
      stub.makeUnaryRequest(method, asBuffer, asBuffer, request, headers, options, (error, reply) => {
        cancellable?.delete(call);
        if (error) reject(signal?.aborted ? signal.reason : error);
        else resolve(reply as Buffer);
      }),
    );
    cancellable?.add(call);
  });
}

const callsBySignal = new WeakMap<AbortSignal, Set<grpc.ClientUnaryCall>>();

/** A signal walks all its listeners to add or remove one, so its hundreds of calls share a single listener. */
function callsEndedBy(signal: AbortSignal): Set<grpc.ClientUnaryCall> {
  const known = callsBySignal.get(signal);
  if (known) return known;
  const calls = new Set<grpc.ClientUnaryCall>();
  callsBySignal.set(signal, calls);
  signal.addEventListener("abort", () => {
    for (const call of calls) call.cancel();
  });
  return calls;
}

/** grpc-js records the caller's stack at every call, in case it fails. That is a tenth of a call's cost. */
function withoutStackTraces<T>(work: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
