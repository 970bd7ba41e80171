import { once } from "node:events";
import { Command } from "commander";
import { sqlitePath } from "./sqlite-path.js";
import { log, stopSignal } from "./terminal.js";

export function uiCommand(): Command {
  return new Command("ui")
    .description("browse a file's rows in a web page, with their history and depth charts")
    .argument("<sqlite:FILE>", "the file of a sqlite: sink or mirror")
    .option("--listen <host:port>", "where to serve the page; a port alone means loopback", "8090")
    .action(async (file: string, { listen }: { listen: string }) => {
      const stopped = once(stopSignal(), "abort");
      const { serveFile } = await import("../operate/server.js");
      const server = await serveFile(listen, await sqlitePath(file));
      log.info("Open the page in a browser, and stop with Ctrl-C.", { url: server.url });
      await stopped;
      await server.close();
    });
}
