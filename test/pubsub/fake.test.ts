// The fake, as Google's stock client sees it.
import { PubSub } from "@google-cloud/pubsub";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pubsubOptions } from "../../src/support/pubsub.js";
import { startFakePubSub } from "../support/pubsub-fake.js";

async function connect() {
  const fake = await startFakePubSub();
  vi.stubEnv("PUBSUB_EMULATOR_HOST", fake.host);
  const pubsub = new PubSub(pubsubOptions("p"));
  onTestFinished(() => pubsub.close().finally(fake.stop));
  const [topic] = await pubsub.createTopic("rows");
  return { fake, topic };
}

describe("the fake", () => {
  test("withholds a key's next message until the last is acknowledged, and applies filters", async () => {
    const { topic } = await connect();
    const filter = 'attributes.t = "x" OR (NOT attributes:t AND attributes.u != "y")';
    const [subscription] = await topic.createSubscription("gate", { enableMessageOrdering: true, filter });
    for (const text of ["a1", "a2", "c1", "b1"]) {
      const attributes = { t: text === "c1" ? "other" : "x" };
      await topic.publishMessage({ data: Buffer.from(text), orderingKey: text[0], attributes });
    }
    const received = [];
    const texts = () => received.map(({ data }) => String(data));
    subscription.on("message", (message) => received.push(message));
    await expect.poll(texts, { timeout: 60_000 }).toEqual(["a1", "b1"]);
    received[0].ack();
    await expect.poll(texts, { timeout: 60_000 }).toEqual(["a1", "b1", "a2"]);
    for (const message of received) message.ack();
    await subscription.close();
  });
});
