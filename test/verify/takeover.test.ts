// The procedure of docs/recovery.md, on Google's emulator.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Replica } from "../../src/consumer/index.js";
import { runCli, scratchFolder, startCli } from "../support/cli.js";
import { ancestorOf, straightChain } from "../support/node.js";
import { lacksEmulator, startEmulator } from "../support/pubsub-emulator.js";
import { asTruth, loadRecording, truthAt } from "../support/recording.js";
import { eventually, serve } from "./support.js";

const recording = loadRecording("compound-v3");
const { chainId, contracts } = recording.manifest;
const [first, second] = contracts.map(({ address }) => address);
const tables = [...new Set(recording.truth.map(({ table }) => table))];
const TOPIC = "pubsub://p/rows";

/** A Comet's rows stand as of its last log, since it can change without one. */
function truthOf(comets, block) {
  const lines = comets.flatMap((comet) => {
    const logged = ({ number, logs }) => number <= block && logs.some(({ address }) => address === comet);
    const entities = truthAt(recording, recording.blocks.findLast(logged).number);
    return [...entities.values()].filter(({ fields }) => fields.comet === comet);
  });
  return Object.fromEntries(lines.map(({ key, fields }) => [key, fields]));
}

/** Notes every view that the consumer calls current. */
function watchViews(replica) {
  const views = [];
  const look = () => {
    const view = replica.view({ chainId, tables });
    if (view.status !== "current") return;
    views.push({ block: view.block.number, answers: tables.flatMap((table) => [...view.list(table)]) });
  };
  replica.on("block", look).on("change", look);
  return views;
}

function expectRight({ block, answers }) {
  const comets = answers.some(([key]) => key.includes(second)) ? [first, second] : [first];
  const truth = truthOf(comets, block);
  const held = answers.map(([key, { status, row }]) => [key, status === "current" && asTruth(row, truth[key] ?? {})]);
  expect(Object.fromEntries(held), `block ${block}`).toEqual(truth);
  return comets.length;
}

test.skipIf(lacksEmulator())("a second process adds a Comet, and the view is right throughout", async () => {
  const emulator = await startEmulator();
  onTestFinished(emulator.stop);
  vi.stubEnv("PUBSUB_EMULATOR_HOST", emulator.host);
  const [folder, chain, { env }] = [scratchFolder(), straightChain(recording), emulator];
  const { node, rpc } = await serve(recording, {}, ancestorOf(chain, 150));
  const oneComet = join(folder, "one.json");
  writeFileSync(oneComet, JSON.stringify({ chainId, contracts: contracts.slice(0, 1) }));
  const flags = (manifest, state) => [
    ...["run", "--manifest", manifest, "--rpc", rpc, "--poll-interval", 20],
    ...["--state", join(folder, state), "--sink", TOPIC],
  ];
  expect((await runCli(["setup", "--manifest", oneComet, "--sink", TOPIC], { env })).code).toBe(0);
  // The recording's blocks are old.
  const replica = await Replica.follow({ topic: TOPIC, maxAgeSeconds: 2 ** 40 });
  onTestFinished(() => replica.close());
  const views = watchViews(replica);
  const moveTo = (block) => {
    node.setHead(ancestorOf(chain, block));
    return eventually(() => expect(views.at(-1)?.block).toBe(block));
  };

  const old = startCli(flags(oneComet, "old"), { env });
  for (const block of [150, 160]) await moveTo(block);
  const successor = startCli(flags(recording.manifestPath, "new"), { env });
  await eventually(() => {
    node.setHead(ancestorOf(chain, Math.min(node.head.number + 1, 400)));
    expect(views.at(-1).answers.some(([key]) => key.includes(second))).toBe(true);
  });
  await moveTo(420);
  expect((await old.kill("SIGTERM")).code).toBe(0);
  for (const block of [450, 499]) await moveTo(block);
  expect((await successor.kill("SIGTERM")).code).toBe(0);

  const comets = [...new Map(views.map((view) => [JSON.stringify(view), view])).values()].map(expectRight);
  expect([comets[0], comets.at(-1)]).toEqual([1, 2]);
  expect(comets).toEqual(comets.toSorted());

  const refused = await runCli(flags(recording.manifestPath, "old"), { env });
  expect(refused.stderr).toMatch(
    new RegExp(`a manifest that differs in compound_v3_comet ${second}.*docs/recovery.md`),
  );
});
