import { protos } from "@google-cloud/pubsub";
import { Status } from "google-gax";
import { BlockrowsError } from "../../support/errors.js";
import { resourceName } from "../../support/pubsub.js";
import type { Call } from "../../support/pubsub-client.js";
import { type Attempt, explain, statusOf } from "../../support/pubsub-errors.js";
import type { SetupOptions } from "../sink.js";
import { TABLE_PLACEHOLDER, type Topic } from "./address.js";
import type { Connection, Session } from "./connection.js";

const { v1 } = protos.google.pubsub;

interface Subscription {
  readonly name: string;
  readonly uri: string;
}

function subscriptionOf({ project, ownTable }: Topic, pattern: string): Subscription {
  if (pattern.includes(TABLE_PLACEHOLDER) !== (ownTable !== undefined)) {
    throw new BlockrowsError(
      `A subscription reads one topic: put ${TABLE_PLACEHOLDER} in both the topic and --subscription, or in neither.`,
    );
  }
  const id = ownTable ? pattern.replaceAll(TABLE_PLACEHOLDER, ownTable.name) : pattern;
  return { name: resourceName("subscription", project, id), uri: `pubsub://${project}/${id}` };
}

function settingUp(what: string): Attempt {
  const remedies = {
    [Status.PERMISSION_DENIED]:
      "use an account with roles/pubsub.editor, or hand an administrator the output of --print",
    [Status.NOT_FOUND]: "check the project's id",
  };
  return { to: `set up ${what}`, remedies };
}

/** Whether the call made the resource, rather than finding it there. */
async function create(session: Session, call: Call, what: string): Promise<boolean> {
  try {
    await session.call(call);
    return true;
  } catch (error) {
    if (statusOf(error) === Status.ALREADY_EXISTS) return false;
    throw explain(error, settingUp(what));
  }
}

async function setUpTopic(session: Session, { name, uri }: Topic): Promise<string> {
  const request = v1.Topic.encode({ name }).finish();
  const call: Call = { method: "/google.pubsub.v1.Publisher/CreateTopic", resource: ["name", name], request };
  const what = `the topic ${uri}`;
  return `${(await create(session, call, what)) ? "Created" : "Found"} ${what}.`;
}

async function setUpSubscription(session: Session, topic: Topic, { name, uri }: Subscription): Promise<string> {
  // An expiration policy with no ttl keeps an idle subscription, which is otherwise deleted after 31 days.
  const settings = { name, topic: topic.name, enableMessageOrdering: true, expirationPolicy: {} };
  const request = v1.Subscription.encode(settings).finish();
  const call: Call = { method: "/google.pubsub.v1.Subscriber/CreateSubscription", resource: ["name", name], request };
  const what = `the ordered subscription ${uri}`;
  if (await create(session, call, what)) return `Created ${what}.`;
  const reply = await session
    .call({
      method: "/google.pubsub.v1.Subscriber/GetSubscription",
      resource: ["subscription", name],
      request: v1.GetSubscriptionRequest.encode({ subscription: name }).finish(),
    })
    .catch((error) => Promise.reject(explain(error, settingUp(what))));
  const found = v1.Subscription.decode(reply);
  // Google answers with the project's id even where it was named by its number.
  const readsTopic = found.topic === found.name.replace(/subscriptions\/[^/]+$/, `topics/${topic.id}`);
  if (readsTopic && found.enableMessageOrdering) return `Found ${what}.`;
  const fault = readsTopic ? "is not ordered" : `reads another topic than ${topic.id}`;
  throw new BlockrowsError(
    `The subscription ${uri} ${fault}, and that cannot be changed: delete it, or choose another --subscription.`,
  );
}

/** Names hold nothing that a shell would interpret. */
function commandsFor({ name }: Topic, subscription: Subscription | undefined): string[] {
  const settings = `--topic=${name} --enable-message-ordering --expiration-period=never`;
  const further = subscription ? [`gcloud pubsub subscriptions create ${subscription.name} ${settings}`] : [];
  return [`gcloud pubsub topics create ${name}`, ...further];
}

export async function setUp(connection: Connection, topic: Topic, options: SetupOptions): Promise<string[]> {
  const subscription = options.subscription === undefined ? undefined : subscriptionOf(topic, options.subscription);
  if (options.printOnly) return commandsFor(topic, subscription);
  const session = await connection.openSession(options.signal);
  try {
    const lines = [await setUpTopic(session, topic)];
    if (subscription) lines.push(await setUpSubscription(session, topic, subscription));
    return lines;
  } finally {
    session.close();
  }
}
