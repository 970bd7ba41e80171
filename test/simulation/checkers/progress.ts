import { check } from "./rows.js";

function isLevel(chain, { current, options }) {
  return current?.finalized === chain.finalized && (options.finalOnly || current.through === chain.head.number);
}

export function hasCaughtUp(chain, sinks) {
  return sinks.every((sink) => isLevel(chain, sink));
}

/** Once the faults have stopped, every sink gets the whole chain with no restart. */
export function checkProgress(chain, sinks) {
  for (const sink of sinks) {
    const { through, finalized } = sink.current ?? {};
    check(
      isLevel(chain, sink),
      `${sink.options.name} is stuck at block ${through} (final ${finalized}) of ${chain.head.number} (final ${chain.finalized}).`,
    );
  }
}
