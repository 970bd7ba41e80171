import { headerCall, orFailure, readHeader } from "./answers.js";
import type { Endpoint } from "./endpoint.js";
import { Failure, type FailureKind } from "./failure.js";
import type { Pool } from "./pool.js";
import type { RpcCall } from "./wire.js";

/** Finality where neither the manifest nor any node states one. */
const FALLBACK_DEPTH = 64;
/** So many refusals of the `finalized` tag, over so long, tell a node without it from a brief failure. */
const TAG_REFUSALS = { count: 5, ms: 2000 };
const NOT_ABOUT_THE_TAG: readonly FailureKind[] = ["rate_limit", "transport", "timeout", "unreachable"];

/** The call by which a backend shows how far its own chain is final. */
export interface FinalityProof {
  readonly call: RpcCall;
  read(reply: unknown): number;
}

/** Says which block is final: by the manifest's depth, else by the nodes' tag, else by a guess. */
export class Finality {
  readonly #tagRefusals = new Map<Endpoint, number[]>();

  constructor(private readonly pool: Pool) {}

  /** Whether a look at the head must ask for the `finalized` tag too. */
  get goesByTag(): boolean {
    return this.pool.settings.project.manifest.finality === undefined;
  }

  proof(endpoint: Endpoint): FinalityProof {
    const depth = this.#depthOf(endpoint);
    const tag = depth === undefined ? "finalized" : "latest";
    return { call: headerCall(tag), read: (reply) => Math.max(0, readHeader(reply, tag).number - (depth ?? 0)) };
  }

  /** Notes an endpoint's heights, and gives the block that counts as final under its head. */
  note(endpoint: Endpoint, head: number, tagReply: unknown): number {
    const tagged = this.goesByTag ? this.#readTag(endpoint, tagReply) : undefined;
    const depth = this.#depthOf(endpoint);
    endpoint.head = head;
    if (tagged !== undefined) endpoint.finalized = Math.min(tagged, head);
    else if (depth !== undefined) endpoint.finalized = Math.max(0, head - depth);
    // A guess gives way to any node that knows.
    const knowing = this.pool.endpoints.filter(({ knowsFinalizedTag }) => knowsFinalizedTag);
    const trusted = tagged === undefined && knowing.length > 0 ? knowing : [endpoint];
    return Math.min(head, Math.max(...trusted.map(({ finalized }) => finalized)));
  }

  #depthOf(endpoint: Endpoint): number | undefined {
    const { finality } = this.pool.settings.project.manifest;
    return finality ?? (endpoint.knowsFinalizedTag === false ? FALLBACK_DEPTH : undefined);
  }

  #readTag(endpoint: Endpoint, reply: unknown): number | undefined {
    const { clock, log } = this.pool.settings;
    const header = orFailure(() => readHeader(reply, "finalized"));
    if (!(header instanceof Failure)) {
      endpoint.knowsFinalizedTag = true;
      return header.number;
    }
    if (endpoint.knowsFinalizedTag !== undefined) return undefined;
    if (NOT_ABOUT_THE_TAG.includes(header.kind)) throw header;
    const now = clock.steadyNow();
    const times = [...(this.#tagRefusals.get(endpoint) ?? []), now];
    this.#tagRefusals.set(endpoint, times);
    if (times.length < TAG_REFUSALS.count || now - (times[0] as number) < TAG_REFUSALS.ms) throw header;
    endpoint.knowsFinalizedTag = false;
    const fields = { endpoint: endpoint.label, depth: FALLBACK_DEPTH };
    log.warn('The node has no finalized tag, so a depth stands in: set "finality" in the manifest.', fields);
    return undefined;
  }
}
