import { type Clock, systemClock } from "../../support/clock.js";
import { BlockrowsError, type TransientError } from "../../support/errors.js";
import type { Log } from "../../support/log.js";
import { retrying } from "../../support/waiting.js";
import type { Heights, Source } from "../source.js";
import { Endpoint, type EndpointOptions } from "./endpoint.js";
import type { Output } from "./output.js";
import { probeChainId, probeHeights } from "./probe.js";
import { Read } from "./read.js";

export { openOutput } from "./output.js";

/** Its address on nearly every chain. */
const MULTICALL3 = "0xca11bde05977b3631167028862be2a173976ca11";
const GIVE_UP_AFTER_MS = 60_000;
/** For a first contact, as the address may be wrong, and for `eth_call`, whose absence may show as any failure. */
const SHORT_PATIENCE_MS = 10_000;

interface Options extends EndpointOptions {
  readonly output: Output;
  readonly log: Log;
  readonly giveUpAfterMs?: number;
  /** Waits as long for an endpoint that has never answered as for one that has. */
  readonly awaitsFirstContact?: boolean;
  readonly clock?: Clock;
}

export function createSubstreamsSource(options: Options): Source {
  const { output, log, giveUpAfterMs = GIVE_UP_AFTER_MS, clock = systemClock } = options;
  const endpoint = new Endpoint(options);
  const onRetry = ({ message }: TransientError) => log.warn("Connecting to Substreams again.", { cause: message });
  const retry = <T>(work: () => Promise<T>, signal: AbortSignal, patienceMs = giveUpAfterMs) =>
    retrying(work, { clock, signal, onRetry, giveUpAfterMs: patienceMs });
  let known: Heights | undefined;

  async function checkChain(signal: AbortSignal): Promise<void> {
    const { chainId, multicall3 } = output.project.manifest;
    const probe = () => probeChainId(endpoint, multicall3?.address ?? MULTICALL3, signal);
    // An endpoint without `eth_call` can still serve a package that makes no calls.
    const served = await retry(probe, signal, SHORT_PATIENCE_MS).catch((error) => {
      if (!(error instanceof BlockrowsError)) throw error;
    });
    if (served === undefined) log.warn("The endpoint's chain id cannot be read, so it is not checked.", { chainId });
    else if (served !== chainId) {
      throw new BlockrowsError(
        `The Substreams endpoint serves chain ${served}, not ${chainId}: give one of that chain.`,
      );
    }
  }

  async function heights(signal: AbortSignal): Promise<Heights> {
    const patienceMs = known || options.awaitsFirstContact ? giveUpAfterMs : SHORT_PATIENCE_MS;
    const found = await retry(() => probeHeights(endpoint, signal), signal, patienceMs);
    if (!known) await checkChain(signal);
    known = found;
    return found;
  }

  return {
    heights,
    async *read(read) {
      try {
        const context = {
          endpoint,
          output,
          heights: known ?? (await heights(read.signal)),
          clock,
          retry,
          onCut: onRetry,
        };
        yield* new Read(context, read).updates();
      } catch (error) {
        if (!read.signal.aborted) throw error;
      }
    },
    async close() {},
  };
}
