// Google's client finds the endpoint and the credentials. Calls go to its gRPC stub, where they can be cancelled.
import { PubSub, type protos, v1 } from "@google-cloud/pubsub";
import type { ClientOptions, grpc } from "google-gax";
import { CONNECTION_OPTIONS, pubsubOptions } from "../support/pubsub.js";
import { type CallLimits, unaryCall } from "../support/pubsub-call.js";
import { credentialsError } from "../support/pubsub-errors.js";

type Settings = protos.google.pubsub.v1.ISubscription;

interface Replies {
  createSubscription: Settings;
  getSubscription: Settings;
  deleteSubscription: unknown;
  seek: unknown;
  pull: protos.google.pubsub.v1.IPullResponse;
  acknowledge: unknown;
  modifyAckDeadline: unknown;
}

type Stub = Record<keyof Replies, (...parameters: unknown[]) => grpc.ClientUnaryCall> & Pick<grpc.Client, "close">;

export interface Subscriber {
  /** Rejects with a gRPC status. */
  call<Method extends keyof Replies>(method: Method, fields: object, limits: CallLimits): Promise<Replies[Method]>;
  close(): void;
}

/** Calls about the subscription of this name. */
export async function openSubscriber(project: string, name: string): Promise<Subscriber> {
  const config = (await new PubSub(pubsubOptions(project)).getClientConfig()) as ClientOptions;
  const opening = new v1.SubscriberClient({ ...config, ...CONNECTION_OPTIONS }).initialize();
  const stub = (await opening.catch((error) => Promise.reject(credentialsError(error)))) as unknown as Stub;
  return {
    call(method, fields, limits) {
      const field = method === "createSubscription" ? "name" : "subscription";
      return unaryCall([field, name], limits, (...rest) => stub[method]({ [field]: name, ...fields }, ...rest));
    },
    close: () => stub.close(),
  };
}
