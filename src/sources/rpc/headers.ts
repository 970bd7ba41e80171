import type { BlockHeader } from "../../rows/row.js";
import { BlockrowsError } from "../../support/errors.js";
import { headerCall, type LinkedHeader, orFailure, otherBranch, readHeader } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { asFailure, Failure } from "./failure.js";
import type { Job, Pool } from "./pool.js";

/** Answers against a final block that it takes to stop a run. */
const ANCHOR_PROBES = 8;

export function fetchHeaders(pool: Pool, job: Job, numbers: readonly number[]): Promise<LinkedHeader[]> {
  return pool.each<number, LinkedHeader>(job, numbers, async (endpoint, asked) => {
    const { results } = await endpoint.send(asked.map(headerCall), job);
    return asked.map((number, i) => orFailure(() => readHeader(results[i], number)));
  });
}

export async function fetchHeader(pool: Pool, job: Job, number: number): Promise<LinkedHeader> {
  return (await fetchHeaders(pool, job, [number]))[0] as LinkedHeader;
}

async function hashAt(endpoint: Endpoint, number: number, job: Job): Promise<string | undefined> {
  const { results } = await endpoint.send([headerCall(number)], job);
  const header = orFailure(() => readHeader(results[0], number));
  if (header instanceof Failure && header.kind !== "missing_block") throw header;
  return header instanceof Failure ? undefined : header.hash;
}

/** Whether any endpoint that is up has the block on its chain, in so many answers of each. */
export async function isVouchedFor(pool: Pool, job: Job, block: BlockHeader, probes: number): Promise<boolean> {
  const vouches = async (endpoint: Endpoint) => {
    for (let answers = 0; answers < probes && !endpoint.down; ) {
      const hash = await endpoint.attempt(() => hashAt(endpoint, block.number, job)).catch(asFailure);
      if (hash === block.hash) return true;
      if (!(hash instanceof Failure)) answers++;
    }
    return false;
  };
  return (await Promise.all(pool.endpoints.map(vouches))).includes(true);
}

/** Throws if the chain has dropped a block that was final. One backend on a stray branch does not show that. */
export async function checkAnchor(pool: Pool, job: Job, anchor: BlockHeader): Promise<void> {
  const { hash } = await fetchHeader(pool, job, anchor.number);
  if (hash === anchor.hash || (await isVouchedFor(pool, job, anchor, ANCHOR_PROBES))) return;
  const stands = await pool.run(job, async (endpoint) => {
    const found = await hashAt(endpoint, anchor.number, job);
    // One that is behind may still be on an orphan, while the endpoint that made the block final is down.
    const isBehind = pool.endpoints.length > 1 && endpoint.finalized < anchor.number;
    if (found !== anchor.hash && (isBehind || !found)) throw otherBranch(anchor.number);
    return found === anchor.hash;
  });
  if (stands) return;
  throw new BlockrowsError(
    `Block ${anchor.number} was final as ${anchor.hash}, but the node now has ${hash}: if the node is right, the reorg is deeper than finality, so set a larger "finality" in the manifest and start a new state directory.`,
  );
}
