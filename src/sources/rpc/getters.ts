import type { PinnedCall } from "../../extract/extractor.js";
import { type Answer, CODE } from "../../modules/kit/reading.js";
import { headerCall, hex, orFailure, otherBranch, readHeader, resultOf, toQuantity } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";
import { chunks } from "./limit.js";
import { decodeAggregate, encodeAggregate } from "./multicall.js";
import type { Job, Pool } from "./pool.js";
import type { RpcCall } from "./wire.js";

/** Keeps an aggregate well under the usual gas cap of `eth_call`. */
const CALLS_PER_AGGREGATE = 50;

/** Answers calls at their blocks' ends, in the order given. */
export async function callGetters(pool: Pool, job: Job, calls: readonly PinnedCall[]): Promise<Answer[]> {
  const answers: Map<PinnedCall, Answer> = await aggregate(pool, job, calls);
  const rest = calls.filter((call) => !answers.has(call));
  const direct = await pool.each(job, rest, (endpoint, asked, failures) => ask(endpoint, job, asked, failures));
  for (const [i, call] of rest.entries()) answers.set(call, direct[i] as Answer);
  return calls.map((call) => answers.get(call) as Answer);
}

/** Answers what Multicall3 can. */
async function aggregate(pool: Pool, job: Job, calls: readonly PinnedCall[]): Promise<Map<PinnedCall, string>> {
  const answers = new Map<PinnedCall, string>();
  const { multicall3 } = pool.settings.project.manifest;
  if (!multicall3) return answers;
  const byBlock = new Map<string, PinnedCall[]>();
  for (const call of calls) {
    if (call.data === CODE || call.block.number < multicall3.startBlock) continue;
    if (!byBlock.get(call.block.hash)?.push(call)) byBlock.set(call.block.hash, [call]);
  }
  const groups = [...byBlock.values()]
    .flatMap((some) => chunks(some, CALLS_PER_AGGREGATE))
    .filter(({ length }) => length > 1);
  const aggregates = groups.map((group) => ({
    to: multicall3.address,
    data: encodeAggregate(group),
    block: (group[0] as PinnedCall).block,
  }));
  // An aggregate that keeps failing may be too heavy for the node, so its calls are then made one by one.
  const results = await pool.each<PinnedCall, Answer>(job, aggregates, async (endpoint, asked, failures) =>
    failures > 2 ? asked.map(() => null) : ask(endpoint, job, asked, failures),
  );
  for (const [i, group] of groups.entries()) {
    for (const [k, data] of decodeAggregate(results[i] ?? null, group.length).entries()) {
      if (data !== undefined) answers.set(group[k] as PinnedCall, data);
    }
  }
  return answers;
}

async function ask(endpoint: Endpoint, job: Job, calls: readonly PinnedCall[], failures: number) {
  if (!endpoint.pinsByHash) return askByNumber(endpoint, job, calls);
  const { results } = await endpoint.send(
    calls.map((call) => rpcCall(call, { blockHash: call.block.hash })),
    job,
  );
  const answers = calls.map((call, i) => readAnswer(results[i], call));
  const refusesPin = (answer: unknown) =>
    answer instanceof Failure && (answer.kind === "invalid_params" || (answer.kind === "refused" && failures > 1));
  if (!answers.every(refusesPin)) return answers;
  const byNumber = await askByNumber(endpoint, job, calls);
  if (byNumber.some((answer) => !(answer instanceof Failure))) endpoint.pinsByHash = false;
  return byNumber;
}

/** For nodes without EIP-1898. A block that is not final must have its hash both before and after the calls. */
async function askByNumber(endpoint: Endpoint, job: Job, calls: readonly PinnedCall[]): Promise<(Answer | Failure)[]> {
  const unsure = calls.map(({ block }) => block.number).filter((number) => job.atTip || number > endpoint.finalized);
  const numbers = [...new Set(unsure)];
  const checks = numbers.map(headerCall);
  const pinned = calls.map((call) => rpcCall(call, toQuantity(call.block.number)));
  const { results } = await endpoint.send([...checks, ...pinned, ...checks], job);
  return calls.map((call, i) =>
    orFailure(() => {
      const { number, hash } = call.block;
      const at = numbers.indexOf(number);
      const headers = at < 0 ? [] : [results[at], results[checks.length + pinned.length + at]];
      if (headers.some((reply) => readHeader(reply, number).hash !== hash)) return otherBranch(number);
      return readAnswer(results[checks.length + i], call);
    }),
  );
}

function rpcCall({ to, data }: PinnedCall, pin: unknown): RpcCall {
  return data === CODE ? ["eth_getCode", to, pin] : ["eth_call", { to, data }, pin];
}

function readAnswer(reply: unknown, { data }: PinnedCall): Answer | Failure {
  if (reply instanceof Failure && reply.kind === "reverted" && data !== CODE) return null;
  return orFailure(() => hex(resultOf(reply), "answer to a getter"));
}
