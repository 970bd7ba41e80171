import { Command } from "commander";

/** In a checkout the command is not installed, and npx would look for it on the registry. */
const PROGRAM = process.env.npm_lifecycle_event === "start" ? "node dist/cli/main.js" : "blockrows";

const shellWord = (text: string) => (/^[\w:./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function demoCommand(): Command {
  return new Command("demo")
    .description("run the pipeline on a bundled sample chain that reorgs")
    .option("--out <file>", "the SQLite file to write", "blockrows-demo.db")
    .action(async ({ out }: { out: string }) => {
      const { runDemo } = await import("../demo/index.js");
      await runDemo({ file: out, pauseMs: process.stdout.isTTY ? 600 : 0, say: console.log });
      console.log(`
To browse these rows and plot their history:

  ${PROGRAM} ui ${shellWord(`sqlite:${out}`)}

For a real chain, with RPC_URL set to an Ethereum archive node:

  ${PROGRAM} run --network mainnet --only morpho --rpc "$RPC_URL" --state state --sink sqlite:rows.db`);
    });
}
