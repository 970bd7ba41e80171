import { createWriteStream, statSync } from "node:fs";
import { checkFile, createFolderOf, explainedSink, resolvePath } from "../local-file.js";
import type { Sink, SinkContext, SinkScheme } from "../sink.js";
import { replayFileSink, streamFileSink } from "./file.js";
import { pipeSink } from "./pipe.js";

const HISTORY = { finalOnly: false, defaultFrom: "deployment" } as const;

export const stdoutScheme: SinkScheme = {
  options: [],
  plan: (_, tables) => [
    { ...HISTORY, name: "-", tables, open: async (context) => pipeSink(process.stdout, "standard output", context) },
  ],
};

export const jsonlScheme: SinkScheme = {
  options: [],
  plan({ target }, tables) {
    const path = resolvePath(target);
    const open = (context: SinkContext) => explainedSink(path, openFile(path, context));
    return [{ ...HISTORY, name: `jsonl:${path}`, tables, open, check: () => checkFile(path, "{") }];
  },
};

async function openFile(path: string, context: SinkContext): Promise<Sink> {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing?.isFIFO() || existing?.isCharacterDevice()) return pipeSink(createWriteStream(path), path, context);
  createFolderOf(path);
  return context.stream ? streamFileSink(path, context) : replayFileSink(path, context);
}
