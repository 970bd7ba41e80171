import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../support/cli.js";
import { FINALITY_DEPTH } from "../support/node.js";
import { answerCalls, firehoseBlock } from "../support/substreams/messages.js";
import { answerAt } from "../support/substreams/server.js";

/** Built by .ci/install/substreams-engine.sh. */
const PROGRAM = fileURLToPath(new URL("../../out/substreams-engine", import.meta.url));

async function serveCalls(node) {
  const server = createServer(async (request, response) => {
    const calls = Buffer.concat(await request.toArray());
    response.end(answerCalls(calls, answerAt(node, node.blockByHash(request.url.slice(1)))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Starts the real engine on a `TestNode`'s chain, and gives its URL. It fails if the engine refuses the package. */
export async function serveEngine(node, spkg) {
  const folder = scratchFolder();
  const engine = spawn(PROGRAM, ["-package", spkg, "-folder", folder, "-calls", await serveCalls(node)], {
    env: { TMPDIR: folder },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(engine, "close");
  onTestFinished(async () => {
    engine.kill();
    await closed;
  });
  const lines = createInterface(engine.stdout)[Symbol.asyncIterator]();
  const { value: url } = await lines.next();
  if (!url) throw new Error("The engine did not start.");

  const sent = new Set();
  const send = (head) => {
    const branch = [];
    for (let block = head; block && !sent.has(block); block = block.parent) branch.push(block);
    for (const block of branch.reverse()) {
      const { number, hash, timestamp, parent } = block;
      const finalized = Math.max(0, number - FINALITY_DEPTH);
      const firehose = Buffer.from(firehoseBlock(block)).toString("base64");
      engine.stdin.write(
        `${JSON.stringify({ number, hash, parentHash: parent?.hash, timestamp, finalized, firehose })}\n`,
      );
      sent.add(block);
    }
  };
  send(node.head);
  for (let taken = 0; taken < sent.size; taken++) await lines.next();
  node.listeners.add(send);
  return url;
}
