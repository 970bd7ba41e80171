// Times the commands that run until they are stopped.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { startCommand } from "../measure.js";

/** From the start until `work` is done and the command has stopped. */
async function timeUntil(args: unknown[], work: (stderr: NodeJS.ReadableStream) => Promise<unknown>) {
  const { child, done } = startCommand(args);
  await Promise.race([work(child.stderr), done]).finally(() => child.kill());
  return done;
}

/** Until it has acknowledged every message. */
export function timeConsume(args: unknown[], drained: () => Promise<unknown>) {
  return timeUntil(["consume", ...args], drained);
}

/** Until it has served what a reader first asks for: the page, the largest table, a search, and one entity's charts. */
export function timeUi(file: string) {
  return timeUntil(["ui", file, "--listen", 0], async (stderr) => {
    const { url } = JSON.parse((await createInterface(stderr)[Symbol.asyncIterator]().next()).value);
    const get = async (path: string) => {
      const response = await fetch(`${url}/${path}`);
      assert.ok(response.ok, `The page failed at /${path}.`);
      return response.text();
    };
    const ask = async (question: string, parameters = {}) =>
      JSON.parse(await get(`api/${question}?${new URLSearchParams(parameters)}`));
    await get("");
    const [{ name: table }] = (await ask("tables")).tables.sort((a, b) => b.entities - a.entities);
    const [{ key, chainId: chain, book }] = (await ask("rows", { table })).entities;
    await ask("rows", { table, search: "abc" });
    await ask("history", { table, key, chain });
    if (book) await ask("depth", { book, chain });
  });
}
