import { PubSub, v1 } from "@google-cloud/pubsub";
import { GoogleAuth, GrpcClient } from "google-gax";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { metaMorphoVaultStateTable as vaults } from "../../src/gen/tables/morpho.js";
import { pubsubScheme } from "../../src/sinks/pubsub/index.js";
import { pubsubOptions } from "../../src/support/pubsub.js";
import { openClient } from "../../src/support/pubsub-client.js";
import { ROLES, startFakePubSub } from "../support/pubsub-fake.js";

const plan = (target, options = {}) => pubsubScheme.plan({ target, options }, [vaults])[0];
const signal = new AbortController().signal;

beforeEach(() => void vi.unstubAllEnvs());

async function startFake() {
  const fake = await startFakePubSub();
  onTestFinished(fake.stop);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", fake.host);
  return fake;
}

test.each([
  ["p", {}, "A Pub/Sub sink needs a project and a topic: write it as pubsub://PROJECT/TOPIC."],
  ["projects/p/topics/rows", {}, "A Pub/Sub sink needs a project and a topic"],
  ["My Project/rows", {}, '"My Project" is not a project id'],
  ["p/{tables}", {}, '"{tables}" cannot name a Pub/Sub topic'],
  ["p/google", {}, '"google" cannot name a Pub/Sub topic'],
  ["p/rows", { encoding: "avro" }, "encoding must be protobuf or json."],
  ["p/rows", { region: "example.com/" }, '"example.com/" is not a Google Cloud region'],
  ["p/rows", { timeout: "soon" }, "timeout must be from 1 to 600 seconds."],
])("%s with %j is refused", (target, options, message) => {
  expect(() => plan(target, options)).toThrow(message);
});

test("options do not rename a stream, which begins at latest", () => {
  expect(plan("p/v1-{table}", { encoding: "json", region: "us-east1" })).toMatchObject({
    name: "pubsub://p/v1-uniswap_margin_markets_meta_morpho_vault_state",
    defaultFrom: "latest",
  });
});

test("a region names its endpoint, unless there is an emulator", () => {
  vi.stubEnv("PUBSUB_EMULATOR_HOST", "");
  expect(pubsubOptions("p", "us-east1").apiEndpoint).toBe("us-east1-pubsub.googleapis.com:443");
  vi.stubEnv("PUBSUB_EMULATOR_HOST", "127.0.0.1:8085");
  expect(pubsubOptions("p", "us-east1").apiEndpoint).toBe("127.0.0.1:8085");
});

test.each([undefined, "us-east1"])(
  "in region %s, the endpoint and the credentials are Google's client's",
  async (region) => {
    vi.stubEnv("PUBSUB_EMULATOR_HOST", "");
    const asked = [];
    // No stub is made, so nothing is looked up or connected to.
    const making = vi
      .spyOn(GrpcClient.prototype, "createStub")
      .mockImplementation(async function (_, options, isCustom) {
        const { useJWTAccessWithScope, defaultServicePath, scopes } = this.auth;
        const { servicePath, port, sslCreds } = options;
        asked.push({ servicePath, port, sslCreds, isCustom, useJWTAccessWithScope, defaultServicePath, scopes });
        return {};
      });
    onTestFinished(() => making.mockRestore());
    await openClient(pubsubOptions("p", region));
    await new v1.PublisherClient(await new PubSub(pubsubOptions("p", region)).getClientConfig()).initialize();
    expect(asked).toEqual([asked[1], asked[0]]);
    expect(asked[0]).toMatchObject({ port: 443, sslCreds: undefined });
  },
);

test("with an emulator, credentials are never looked for", async () => {
  const fake = await startFake();
  const search = vi.spyOn(GoogleAuth.prototype, "getClient").mockRejectedValue(new Error("Searched."));
  onTestFinished(() => search.mockRestore());
  await plan("p/rows").setUp({ signal });
  expect([...fake.topics.keys()]).toEqual(["projects/p/topics/rows"]);
  expect(search).not.toHaveBeenCalled();
});

test("missing credentials are reported with the remedy", async () => {
  await startFake();
  // A stub cannot be built without them. The failure is injected, so that no search leaves this machine.
  const failure = new Error("Could not load the default credentials. Browse to the documentation.");
  const search = vi.spyOn(GoogleAuth.prototype, "getUniverseDomain").mockRejectedValue(failure);
  onTestFinished(() => search.mockRestore());
  await expect(plan("p/rows").open({ signal })).rejects.toThrow(
    "Pub/Sub needs valid Google credentials (Could not load the default credentials): run `gcloud auth application-default login`",
  );
});

test("setup refuses a subscription that would not serve, and names the role that it lacks", async () => {
  const fake = await startFake();
  const setUp = (target, subscription) => plan(target).setUp({ signal, subscription });
  await setUp("p/rows", "gate");
  expect(fake.subscriptions.get("projects/p/subscriptions/gate").config).toMatchObject({
    enableMessageOrdering: true,
    expirationPolicy: { ttl: null },
  });
  fake.createSubscription("projects/p/subscriptions/loose", "projects/p/topics/rows", { enableMessageOrdering: false });
  await expect(setUp("p/rows", "loose")).rejects.toThrow("The subscription pubsub://p/loose is not ordered");
  await expect(setUp("p/other", "gate")).rejects.toThrow("pubsub://p/gate reads another topic than other");
  await expect(setUp("p/{table}", "gate")).rejects.toThrow("put {table} in both the topic and --subscription");
  fake.permissions = ROLES.publisher;
  await expect(setUp("p/rows", "gate")).rejects.toThrow("use an account with roles/pubsub.editor");
});
