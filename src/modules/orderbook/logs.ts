// What every order book module does with each log, whatever the log says.
import { chainBlockTable } from "../../gen/tables/orderbook_contracts.js";
import { type Block, BlockrowsError, type Event, type State } from "../kit/index.js";

/** Folds events in order, and names the contract and the log in any complaint. */
export function forEachEvent<E extends Pick<Event, "kind" | "log">>(events: readonly E[], fold: (event: E) => void) {
  for (const event of events) {
    try {
      fold(event);
    } catch (error) {
      if (!(error instanceof BlockrowsError)) throw error;
      const { logIndex, address } = event.log;
      throw new BlockrowsError(`log ${logIndex} of ${event.kind} ${address} cannot be applied, as ${error.message}`, {
        cause: error,
      });
    }
  }
}

export function countLogs({ number, hash }: Block<unknown>, count: number, state: State): void {
  if (count > 0) state.of(chainBlockTable).edit(`${number}:${hash}`, { number, hash, log_count: 0 }).log_count += count;
}
