import { Command } from "commander";

export function demoCommand(): Command {
  return new Command("demo")
    .description("run the pipeline on a bundled sample chain that reorgs")
    .option("--out <file>", "the SQLite file to write", "blockrows-demo.db")
    .action(async ({ out }: { out: string }) => {
      const { runDemo } = await import("../demo/index.js");
      await runDemo({ file: out, pauseMs: process.stdout.isTTY ? 600 : 0, say: console.log });
      console.log(`
For a real chain, with RPC_URL set to an Ethereum archive node:

  npx blockrows run --network mainnet --only morpho --rpc "$RPC_URL" --state state --sink sqlite:rows.db`);
    });
}
