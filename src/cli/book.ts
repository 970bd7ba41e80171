import { Command } from "commander";
import type { BookQuery } from "../book/read.js";
import { positiveNumber, wholeNumber } from "./flags.js";
import { print } from "./print.js";
import { sqlitePath } from "./sqlite-path.js";

export function bookCommand(): Command {
  return new Command("book")
    .description("show a spot market's depth and last trades")
    .argument("<file>", "the file of a sqlite: sink or mirror")
    .option("--market <address>", "the book's address or its first digits (default: the only one, or a list)")
    .option("--chain-id <id>", "its chain, if the file has several", wholeNumber("--chain-id", "143"))
    .option("--levels <n>", "price levels to show on each side", positiveNumber("--levels", "10"), 10)
    .option("--trades <n>", "trades to show", positiveNumber("--trades", "10"), 10)
    .action(async (file: string, { levels, ...query }: BookQuery & { levels: number }) => {
      const [{ readBook }, { showMarket, showMarkets }] = await Promise.all([
        import("../book/read.js"),
        import("../book/show.js"),
      ]);
      const found = readBook(await sqlitePath(file), query);
      await print(Array.isArray(found) ? showMarkets(found) : showMarket(found, levels));
    });
}
