import type { ServerResponse } from "node:http";
import { basename } from "node:path";
import { BlockrowsError, TransientError } from "../support/errors.js";
import { type Listener, listen, parseListen, sendJson } from "../support/listen.js";
import { pageDocument } from "./document.js";
import type { Monitor } from "./monitor.js";
import { QUESTIONS } from "./rows/answers.js";
import { RowReader } from "./rows/reader.js";
import { snapshotSender } from "./snapshots.js";

type Routes = Readonly<Record<string, (response: ServerResponse, query: URLSearchParams) => unknown>>;

/** The server of `run --listen`. */
export async function serveRun(address: string, monitor: Monitor): Promise<Listener> {
  const { METRICS_TYPE, metricsRenderer } = await import("./metrics.js");
  const [renderMetrics, sendSnapshot] = [metricsRenderer(), snapshotSender(monitor.directory)];
  return serve(address, new RowReader({ directory: monitor.directory }), {
    "/readyz": (response) => {
      const { ready, problems, warnings } = monitor.status();
      sendJson(response, ready ? 200 : 503, { ready, problems, warnings });
    },
    "/metrics": async (response) =>
      response.setHeader("content-type", METRICS_TYPE).end(await renderMetrics(monitor.status())),
    "/snapshot": (response, query) => sendSnapshot(response, query.getAll("stream")),
    "/status": (response) => sendJson(response, 200, monitor.status()),
  });
}

/** The server of `blockrows ui`. */
export async function serveFile(address: string, file: string): Promise<Listener> {
  const reader = new RowReader({ file });
  try {
    // A wrong file is refused at the terminal.
    await reader.ask("tables", {});
    return await serve(address, reader, { "/status": (response) => sendJson(response, 200, { file: basename(file) }) });
  } catch (error) {
    await reader.close();
    throw error;
  }
}

async function serve(address: string, reader: RowReader, own: Routes): Promise<Listener> {
  const { html, policy } = pageDocument();
  const routes = new Map(Object.entries(own));
  routes.set("/healthz", (response) => sendJson(response, 200, { alive: true }));
  routes.set("/", (response) =>
    response
      .writeHead(200, { "content-type": "text/html; charset=utf-8", "content-security-policy": policy })
      .end(html),
  );
  for (const question of QUESTIONS) {
    routes.set(`/api/${question}`, async (response, query) =>
      sendJson(response, 200, await reader.ask(question, Object.fromEntries(query))),
    );
  }
  const listener = await listen(parseListen(address), async ({ url = "" }, response) => {
    const [, path = "", query] = /^([^?]*)\??(.*)/s.exec(url) ?? [];
    const route = routes.get(path);
    try {
      if (route) await route(response, new URLSearchParams(query));
      else sendJson(response, 404, { error: `Ask for one of ${[...routes.keys()].sort().join(", ")}.` });
    } catch (error) {
      if (response.headersSent) response.destroy();
      else if (!(error instanceof BlockrowsError)) sendJson(response, 500, { error: "The request failed." });
      else sendJson(response, error instanceof TransientError ? 503 : 400, { error: error.message });
    }
  });
  return { url: listener.url, close: () => listener.close().finally(() => reader.close()) };
}
