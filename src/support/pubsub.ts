// What the publisher and the consumer both know of Pub/Sub. It loads no client library.
import type { ClientConfig } from "@google-cloud/pubsub";
import { BlockrowsError } from "./errors.js";
import { quote } from "./printable.js";

/** An id, perhaps scoped to a domain, or a number. Emulators take shorter ids than Google does. */
const PROJECT = /^([a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*$/;
const RESOURCE_ID = /^(?!goog)[A-Za-z][\w.~+%-]{2,254}$/;
const REGION = /^[a-z]+(-[a-z]+)+\d+$/;
const HOST_AND_PORT = /^(http:\/\/)?[\w.-]+:\d{1,5}\/?$/;

/** `projects/PROJECT/topics/ID` or `projects/PROJECT/subscriptions/ID`. Refuses what Pub/Sub would. */
export function resourceName(kind: "topic" | "subscription", project: string, id: string): string {
  if (!PROJECT.test(project)) {
    throw new BlockrowsError(`${quote(project)} is not a project id: use lower-case letters, digits and hyphens.`);
  }
  if (!RESOURCE_ID.test(id)) {
    throw new BlockrowsError(
      `${quote(id)} cannot name a Pub/Sub ${kind}: use 3 to 255 letters, digits and -_.~+%, starting with a letter and not with "goog".`,
    );
  }
  return `projects/${project}/${kind}s/${id}`;
}

function regionalEndpoint(region: string): string {
  if (!REGION.test(region)) {
    throw new BlockrowsError(`${quote(region)} is not a Google Cloud region: give one such as us-east1.`);
  }
  return `${region}-pubsub.googleapis.com:443`;
}

/**
 * Options for `new PubSub()`, whose `getClientConfig()` gives the endpoint and the credentials' settings.
 * `PUBSUB_EMULATOR_HOST` wins over the region, and then no credentials are looked for.
 */
export function pubsubOptions(project: string, region?: string): ClientConfig {
  const endpoint = region === undefined ? {} : { apiEndpoint: regionalEndpoint(region) };
  const emulator = process.env.PUBSUB_EMULATOR_HOST;
  if (!emulator) return { projectId: project, ...endpoint };
  if (!HOST_AND_PORT.test(emulator)) {
    throw new BlockrowsError(
      `PUBSUB_EMULATOR_HOST is ${quote(emulator)}: set it to a host and port such as 127.0.0.1:8085, or unset it.`,
    );
  }
  // The client otherwise learns its universe from credentials, and its search for them probes the metadata server.
  const clientOptions = { universeDomain: "googleapis.com" };
  return { projectId: project, apiEndpoint: emulator, emulatorMode: true, clientOptions };
}
