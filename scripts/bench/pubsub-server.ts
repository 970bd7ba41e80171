// A Pub/Sub server that acknowledges everything and keeps nothing, so that a benchmark times the client. It prints its host.
import { protos } from "@google-cloud/pubsub";
import { grpc } from "google-gax";
import protobuf from "protobufjs/minimal.js";

const { PublishResponse } = protos.google.pubsub.v1;

/** Every field of a request but its topic is a message. */
function countMessages(request: Buffer): number {
  const reader = protobuf.Reader.create(request);
  let fields = 0;
  for (; reader.pos < reader.len; fields++) reader.skipType(reader.uint32() & 7);
  return fields - 1;
}

const server = new grpc.Server({ "grpc.max_receive_message_length": -1, "grpc.max_concurrent_streams": 100 });
server.register<number, number>(
  "/google.pubsub.v1.Publisher/Publish",
  (call: grpc.ServerUnaryCall<number, number>, reply: grpc.sendUnaryData<number>) => reply(null, call.request),
  (count) => Buffer.from(PublishResponse.encode({ messageIds: Array(count).fill("1") }).finish()),
  countMessages,
  "unary",
);
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(`127.0.0.1:${port}`);
});
