import { Extractor } from "../../extract/extractor.js";
import { Facts } from "../../extract/facts.js";
import type { Project } from "../../manifest/project.js";
import type { LogSample, Probe } from "../../sources/rpc/probe.js";
import { TARGET_BYTES } from "../../sources/rpc/read-ahead.js";
import { MAX_CONCURRENCY } from "../../sources/rpc/throttle.js";
import { count, duration } from "../../support/words.js";
import type { Finding } from "./finding.js";

const LONGEST_RANGE = 100_000;
const SAMPLES = 8;
const SAMPLE_BLOCKS = 500;

/** The provider's range limit, and what a backfill up to block `to` takes, judged by samples spread over it. */
export async function* estimate(
  probe: Probe,
  project: Project,
  to: number,
  maxRps = Infinity,
): AsyncGenerator<Finding> {
  const from = project.deploymentBlock;
  const blocks = to - from + 1;
  if (blocks <= 0) return yield { level: "ok", subject: "Backfill", message: "There is no final block to read yet." };
  const tried = Math.min(blocks, LONGEST_RANGE);
  const limit = await probe.rangeLimit(to - tried + 1, to);
  const message = `${limit < tried ? "A request takes" : "None up to"} ${count(limit)} blocks.`;
  yield { level: "ok", subject: "Range limit", message };

  const filter = new Extractor(project, new Facts([])).filter();
  const parts = Math.min(SAMPLES, Math.ceil(blocks / SAMPLE_BLOCKS));
  const startOf = (part: number) => from + Math.floor((blocks * part) / parts);
  const samples: LogSample[] = [];
  for (let part = 0; part < parts; part++) {
    const end = startOf(part + 1) - 1;
    samples.push(await probe.sample(filter, Math.max(startOf(part), end - Math.min(limit, SAMPLE_BLOCKS) + 1), end));
  }
  const mean = (read: (sample: LogSample) => number) => samples.reduce((sum, one) => sum + read(one), 0) / parts;
  const whole = (field: "logs" | "bytes" | "undated") => blocks * mean((one) => one[field] / one.blocks);
  const ranges = Math.max(blocks / limit, whole("bytes") / TARGET_BYTES);
  const requests = Math.ceil(ranges) + Math.ceil(whole("undated") / probe.batchSize);
  const seconds = requests / Math.min(maxRps, MAX_CONCURRENCY / mean((one) => one.seconds));
  yield {
    level: "ok",
    subject: "Backfill",
    message: `${count(blocks)} blocks with about ${count(whole("logs"))} logs: at least ${count(requests)} requests and ${duration(seconds)}. Discovered contracts, getters and rate limits add to that.`,
  };
}
