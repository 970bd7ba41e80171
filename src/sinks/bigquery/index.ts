import type { SinkScheme } from "../sink.js";
import { OPTIONS, parseAddress } from "./address.js";
import { ddlStatements } from "./sql.js";

/** Google's clients take long to load, so that waits until they are used. */
const load = () => import("./open.js");

export const bigqueryScheme: SinkScheme = {
  options: OPTIONS,
  plan(given, tables) {
    const address = parseAddress(given);
    return [
      {
        name: `bigquery://${address.project}/${address.dataset}`,
        tables,
        finalOnly: true,
        defaultFrom: "deployment",
        open: async (context) => (await load()).openSink(address, tables, context),
        check: async (context) => (await load()).checkSink(address, tables, context),
        setUp: async (options) =>
          options.printOnly ? ddlStatements(address, tables) : (await load()).setUp(address, tables, options),
      },
    ];
  },
};
