// A Pub/Sub server that does as little as it can, so that a benchmark times the client. It prints its host.
//
// It acknowledges every publish and keeps nothing, except on a topic whose name starts with `kept`. Each subscription
// reads what the last such topic got, and the server prints `drained` once one has acknowledged all of that.
import { protos } from "@google-cloud/pubsub";
import { grpc } from "google-gax";
import { bytesTag, Reader, readFields, Writer } from "../../src/rows/wire.js";

const { AcknowledgeRequest, PublishResponse, PullRequest, Subscription } = protos.google.pubsub.v1;

let kept = { topic: "", messages: [] as Uint8Array[] };
const progress = new Map<string, { pulled: number; acknowledged: number }>();

function publish(request: Buffer): Uint8Array {
  const reader = Reader.create(request);
  const messages: Uint8Array[] = [];
  let topic = "";
  readFields(reader, reader.len, (field) => {
    if (field === 1) topic = reader.string();
    else messages.push(reader.bytes());
  });
  if (topic.includes("/topics/kept")) {
    if (kept.topic !== topic) kept = { topic, messages: [] };
    kept.messages.push(...messages);
  }
  return PublishResponse.encode({ messageIds: messages.map(() => "1") }).finish();
}

function pull(request: Buffer): Uint8Array {
  const { subscription, maxMessages } = PullRequest.decode(request);
  const reached = progress.get(subscription) ?? { pulled: 0, acknowledged: 0 };
  progress.set(subscription, reached);
  const reply = Writer.create();
  for (const message of kept.messages.slice(reached.pulled, reached.pulled + maxMessages)) {
    const ackId = `${reached.pulled++}`;
    reply.uint32(bytesTag(1)).fork().uint32(bytesTag(1)).string(ackId).uint32(bytesTag(2)).bytes(message).ldelim();
  }
  return reply.finish();
}

function acknowledge(request: Buffer): Uint8Array {
  const { subscription, ackIds } = AcknowledgeRequest.decode(request);
  const reached = progress.get(subscription);
  reached.acknowledged += ackIds.length;
  if (reached.acknowledged === kept.messages.length) console.log("drained");
  return new Uint8Array();
}

const METHODS = {
  "Publisher/Publish": publish,
  "Publisher/CreateTopic": (request: Buffer) => request,
  "Subscriber/GetSubscription": () => Subscription.encode({ enableMessageOrdering: true }).finish(),
  "Subscriber/Pull": pull,
  "Subscriber/Acknowledge": acknowledge,
};

const asBuffer = ({ buffer, byteOffset, byteLength }: Uint8Array) => Buffer.from(buffer, byteOffset, byteLength);
const server = new grpc.Server({
  "grpc.max_receive_message_length": -1,
  "grpc.max_concurrent_streams": 100,
  "grpc.enable_channelz": 0,
});
for (const [method, answer] of Object.entries(METHODS)) {
  const handle = (call, reply) => reply(null, answer(call.request));
  server.register(`/google.pubsub.v1.${method}`, handle, asBuffer, asBuffer, "unary");
}
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(`127.0.0.1:${port}`);
});
