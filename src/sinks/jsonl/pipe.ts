import type { Writable } from "node:stream";
import { promisify } from "node:util";
import { explainFileError } from "../local-file.js";
import { type Sink, SinkClosed, type SinkContext } from "../sink.js";
import { chunksOf } from "./lines.js";

/** Lines to standard output or a device, which cannot be read back: after a crash, messages may repeat. */
export function pipeSink(output: Writable, name: string, { identity, signal }: SinkContext): Sink {
  // The failed write reports it.
  output.on("error", () => {});
  const write = promisify<string, void>(output.write.bind(output));
  let giveUp = (_: unknown) => {};
  signal.addEventListener("abort", () => giveUp(signal.reason), { once: true });
  return {
    async write(batch) {
      try {
        for (const chunk of chunksOf(batch, identity.chainId)) {
          signal.throwIfAborted();
          await new Promise((resolve, reject) => {
            giveUp = reject;
            write(chunk).then(resolve, reject);
          });
        }
      } catch (error) {
        throw (error as NodeJS.ErrnoException).code === "EPIPE" ? new SinkClosed() : explainFileError(name, error);
      }
    },
    async close() {},
  };
}
