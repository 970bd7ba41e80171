// Both servers hold their answers ready, as a node's index and the engine's cache do, so the client is what is timed.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Request, Response } from "@substreams/core/proto";
import { pad, toHex } from "viem";
import { loadProject } from "../../../src/api/project.js";
import { openSource, withSource } from "../../../src/api/source.js";
import { toPlainRecord } from "../../../src/extract/record.js";
import { hex } from "../../../src/sources/substreams/hex.js";
import { buildPackage } from "../../../src/spkg/build/package.js";
import { encodeCalls } from "../../../src/spkg/eth-call.js";
import { encodeRecord } from "../../../src/spkg/record.js";
import { silentLog } from "../../../src/support/log.js";
import { answerCalls } from "../../../test/support/substreams/messages.js";
import { dataOf } from "../../../test/support/substreams/server.js";
import { startMorphoChain } from "../morpho-chain/start.js";

const RUNS = 3;
const REPORT_CPU = `data:text/javascript,process.on("exit", () => console.log(JSON.stringify(process.cpuUsage())))`;

function frameOf(header, output) {
  const message = new Response(dataOf(header, output, header.number, "map_events")).toBinary();
  const prefix = Buffer.alloc(5);
  prefix.writeUint32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

export async function serveRecords(project, chain) {
  const frames = [];
  let last = { number: 0, hash: "0x", timestamp: 0 };
  await withSource(openSource(project, { rpc: chain.url }, silentLog, "task"), async (source) => {
    const position = { anchor: undefined, unfinalized: [], facts: [] };
    for await (const { blocks } of source.read({
      position,
      to: chain.lastBlock,
      finalOnly: true,
      signal: new AbortController().signal,
    })) {
      for (const record of blocks)
        frames.push(frameOf(record.header, encodeRecord(toPlainRecord(record, project), hex)));
      last = blocks.at(-1)?.header ?? last;
    }
  });
  const chainId = answerCalls(encodeCalls([{ to: "0x", data: "0x" }], hex), () => pad(toHex(chain.chainId)));
  const [records, probe] = [Buffer.concat(frames), Buffer.concat([frameOf(last, chainId), frameOf(last, chainId)])];
  const server = createServer(async (request, response) => {
    const { outputModule } = Request.fromBinary(Buffer.concat(await request.toArray()).subarray(5));
    response.writeHead(200, { "content-type": "application/grpc+proto" }).addTrailers({ "grpc-status": "0" });
    response.end(outputModule === "map_probe" ? probe : records);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}`, bytes: records.length };
}

async function replay(source, to, path) {
  const args = ["--import", REPORT_CPU, "dist/cli/main.js", "replay", ...source, "--from", "1", "--to", `${to}`];
  const started = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, [...args, "--sink", `jsonl:${path}`]);
  const { user, system } = JSON.parse(stdout);
  return { seconds: (performance.now() - started) / 1000, cpuSeconds: (user + system) / 1e6 };
}

export async function compareReplays() {
  const folder = mkdtempSync(join(tmpdir(), "blockrows-bench-"));
  const chain = await startMorphoChain({ logs: 100_000, blocks: 10_000 });
  const project = loadProject({ manifest: chain.manifest });
  const [manifest, spkg] = [join(folder, "manifest.json"), join(folder, "bench.spkg")];
  writeFileSync(manifest, JSON.stringify(chain.manifest));
  writeFileSync(spkg, buildPackage(project, { name: "bench", version: "v0.0.1" }).toBinary());
  const { server, url, bytes } = await serveRecords(project, chain);
  try {
    const sources = {
      rpc: ["--rpc", chain.url, "--manifest", manifest],
      map_events: ["--substreams", url, "--package", spkg],
    };
    const sizes = { rpc: (await chain.ask("bench_counts")).bytes, map_events: bytes };
    const runs = { rpc: [], map_events: [] };
    // The two take turns, so that other load on the machine falls on both.
    for (let i = 0; i < RUNS; i++) {
      for (const name in sources) runs[name].push(await replay(sources[name], chain.lastBlock, join(folder, name)));
    }
    for (const name in sources) {
      const median = (figure) =>
        runs[name]
          .map((run) => run[figure])
          .sort((a, b) => a - b)
          [Math.floor(RUNS / 2)].toFixed(2);
      const read = `${(sizes[name] / 1e6).toFixed(0)} MB read`;
      console.log(
        `Replay from ${name}: ${median("seconds")} s, ${median("cpuSeconds")} s of CPU, ${read} (median of ${RUNS})`,
      );
    }
    if (!readFileSync(join(folder, "rpc")).equals(readFileSync(join(folder, "map_events"))))
      throw new Error("The rows differ.");
  } finally {
    server.close();
    chain.stop();
    rmSync(folder, { recursive: true });
  }
}
