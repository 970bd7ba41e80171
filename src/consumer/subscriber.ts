// Pub/Sub's calls about one subscription, with their requests and replies as objects.
import { protos } from "@google-cloud/pubsub";
import { pubsubOptions } from "../support/pubsub.js";
import { type CallLimits, openClient } from "../support/pubsub-client.js";

const { v1 } = protos.google.pubsub;
const { Empty } = protos.google.protobuf;

const METHODS = {
  CreateSubscription: { Request: v1.Subscription, Reply: v1.Subscription },
  GetSubscription: { Request: v1.GetSubscriptionRequest, Reply: v1.Subscription },
  DeleteSubscription: { Request: v1.DeleteSubscriptionRequest, Reply: Empty },
  Seek: { Request: v1.SeekRequest, Reply: v1.SeekResponse },
  Pull: { Request: v1.PullRequest, Reply: v1.PullResponse },
  Acknowledge: { Request: v1.AcknowledgeRequest, Reply: Empty },
  ModifyAckDeadline: { Request: v1.ModifyAckDeadlineRequest, Reply: Empty },
};

type Method = keyof typeof METHODS;
type ReplyOf<M extends Method> = ReturnType<(typeof METHODS)[M]["Reply"]["decode"]>;

export interface Subscriber {
  /** Rejects with a gRPC status. */
  call<M extends Method>(method: M, fields: object, limits: CallLimits): Promise<ReplyOf<M>>;
  close(): void;
}

export async function openSubscriber(project: string, name: string): Promise<Subscriber> {
  const client = await openClient(pubsubOptions(project));
  return {
    async call(method, fields, limits) {
      const { Request, Reply } = METHODS[method];
      const field = method === "CreateSubscription" ? "name" : "subscription";
      const request = Request.encode({ [field]: name, ...fields }).finish();
      const call = { method: `/google.pubsub.v1.Subscriber/${method}`, resource: [field, name], request } as const;
      return Reply.decode(await client.call(call, limits)) as ReplyOf<typeof method>;
    },
    close: () => client.close(),
  };
}
