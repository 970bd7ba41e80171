import { Status } from "google-gax";
import protobuf from "protobufjs/minimal.js";
import { bytesTag } from "../../rows/protobuf.js";
import { BlockrowsError } from "../../support/errors.js";
import { explain, statusOf } from "../../support/pubsub-errors.js";
import type { Topic } from "./address.js";
import type { Connection, Session } from "./connection.js";
import { publishing } from "./errors.js";

/** A request whose fields, from number 1 on, are all strings. */
function requestOf(...fields: string[]): Uint8Array {
  return fields
    .reduce((writer, text, i) => writer.uint32(bytesTag(i + 1)).string(text), protobuf.Writer.create())
    .finish();
}

/** Fails unless the topic exists and may be published to, without publishing. What it cannot learn, the first publish does. */
export async function checkAccess(session: Session, topic: Topic): Promise<void> {
  const attempt = publishing(topic);
  // roles/pubsub.publisher may not read a topic, and the emulator has no IAM.
  const ask = (method: string, field: string, ...rest: string[]) =>
    session.call({ method, resource: [field, topic.name], request: requestOf(topic.name, ...rest) }).catch((error) => {
      const status = statusOf(error);
      if (status !== Status.PERMISSION_DENIED && status !== Status.UNIMPLEMENTED) throw explain(error, attempt);
    });
  const [found, granted] = await Promise.all([
    ask("/google.pubsub.v1.Publisher/GetTopic", "topic"),
    ask("/google.iam.v1.IAMPolicy/TestIamPermissions", "resource", "pubsub.topics.publish"),
  ]);
  // The reply lists what is granted, and is also empty for a topic that does not exist.
  if (!granted || granted.length > 0) return;
  const { [Status.NOT_FOUND]: create, [Status.PERMISSION_DENIED]: grant } = attempt.remedies;
  throw new BlockrowsError(
    found
      ? `This account may not publish to ${topic.uri}: ${grant}.`
      : `${topic.uri} does not exist, or this account may not publish to it: ${create}, or ${grant}.`,
  );
}

export async function checkTopic(connection: Connection, topic: Topic, signal: AbortSignal): Promise<string> {
  const session = await connection.openSession(signal);
  await checkAccess(session, topic).finally(() => session.close());
  return "Pub/Sub has no objection to publishing.";
}
