import { pubsubOptions } from "../../support/pubsub.js";
import type { SinkScheme } from "../sink.js";
import { parseAddress } from "./address.js";
import { Connection } from "./connection.js";

/** `pubsub://PROJECT/TOPIC`. Google's libraries are loaded only once a topic is opened. */
export const pubsubScheme: SinkScheme = {
  options: ["encoding", "region", "timeout"],
  plan(sinkAddress, tables) {
    const { project, region, timeoutMs, topics, encoding } = parseAddress(sinkAddress, tables);
    const connection = new Connection(pubsubOptions(project, region), timeoutMs);
    return topics.map((topic) => ({
      name: topic.uri,
      tables: topic.tables,
      finalOnly: false,
      // A gate must not be fed years of history.
      defaultFrom: "latest",
      open: async (context) => (await import("./publisher.js")).openPublisher(connection, topic, encoding, context),
      check: async ({ signal }) => (await import("./access.js")).checkTopic(connection, topic, signal),
      setUp: async (options) => (await import("./set-up.js")).setUp(connection, topic, options),
    }));
  },
};
