// Google's client finds the endpoint and the credentials, and calls then go straight to its gRPC stubs.
// Its own publish methods lose a key's order after a failure, mix keys in a request, and cannot be cancelled.
import { type ClientConfig, PubSub, v1 } from "@google-cloud/pubsub";
import { type ClientOptions, GoogleAuth, type grpc } from "google-gax";
import { CONNECTION_OPTIONS } from "../../support/pubsub.js";
import { type Resource, unaryCall } from "../../support/pubsub-call.js";
import { credentialsError } from "../../support/pubsub-errors.js";

const CHANNELS = 4;
/** Google serves 100 calls at a time on a connection. The rest of them are left for HEADs. */
export const CALLS_IN_FLIGHT = CHANNELS * 96;

const CHANNEL_OPTIONS = {
  // Channels to one address otherwise share a connection.
  "grpc.use_local_subchannel_pool": 1,
  ...CONNECTION_OPTIONS,
  // The publisher decides what is sent again, and when.
  "grpc.enable_retries": 0,
};

export interface Call {
  /** Such as `/google.pubsub.v1.Publisher/Publish`. */
  readonly method: string;
  readonly resource: Resource;
  readonly request: Uint8Array;
}

export interface Channels {
  call(call: Call, timeoutMs: number, signal: AbortSignal): Promise<Buffer>;
  close(): void;
}

const asBuffer = ({ buffer, byteOffset, byteLength }: Uint8Array) => Buffer.from(buffer, byteOffset, byteLength);

function callOn(stub: grpc.Client, { method, resource, request }: Call, timeoutMs: number, signal: AbortSignal) {
  return unaryCall<Buffer>(resource, { timeoutMs, signal }, (...rest) =>
    stub.makeUnaryRequest(method, asBuffer, asBuffer, request, ...rest),
  );
}

export async function openChannels(options: ClientConfig): Promise<Channels> {
  const config = (await new PubSub(options).getClientConfig()) as ClientOptions;
  const shared = { ...config, ...CHANNEL_OPTIONS, auth: new GoogleAuth(config) };
  const clients = Array.from({ length: CHANNELS }, () => new v1.PublisherClient(shared));
  const stubs = (await Promise.all(clients.map((client) => client.initialize())).catch((error) => {
    throw credentialsError(error);
  })) as unknown as grpc.Client[];
  let turn = 0;
  return {
    call: (call, timeoutMs, signal) => callOn(stubs[turn++ % CHANNELS] as grpc.Client, call, timeoutMs, signal),
    close() {
      for (const stub of stubs) stub.close();
    },
  };
}
