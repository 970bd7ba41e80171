import { parentPort, workerData } from "node:worker_threads";
import { BlockrowsError, messageOf } from "../../support/errors.js";
import type { Parameters, Question } from "./answers.js";
import { Catalog } from "./catalog.js";
import { type Origin, openStore } from "./store.js";

export type Request = { readonly question: Question; readonly parameters: Parameters };
export type Reply = { readonly answer: unknown } | { readonly refusal: string };

const origin: Origin = workerData;
let catalog: Catalog | undefined;

function reply({ question, parameters }: Request): Reply {
  try {
    catalog ??= new Catalog(openStore(origin));
    return { answer: catalog.answer(question, parameters) };
  } catch (error) {
    if (error instanceof BlockrowsError) return { refusal: error.message };
    const [name, remedy] =
      "file" in origin
        ? [origin.file, "give the file of a sqlite: sink or mirror"]
        : [origin.directory, "try again once the run has started"];
    return { refusal: `Cannot read rows from ${name} (${messageOf(error)}): ${remedy}.` };
  }
}

parentPort?.on("message", (request: Request) => parentPort?.postMessage(reply(request)));
