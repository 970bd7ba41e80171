import { setImmediate as nextTurn } from "node:timers/promises";

/** Hands on, as one batch, all that come in one turn of the event loop. Each of them ends as that batch does. */
export function gathering<T>(handle: (batch: readonly T[]) => Promise<void>): (batch: readonly T[]) => Promise<void> {
  const batches: (readonly T[])[] = [];
  let handled: Promise<void>;
  return (batch) => {
    const isFirst = batches.push(batch) === 1;
    if (isFirst) handled = nextTurn().then(() => handle(batches.splice(0).flat()));
    return handled;
  };
}
