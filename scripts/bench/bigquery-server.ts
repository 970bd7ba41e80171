// The BigQuery fake in a process of its own, counting rows instead of keeping them.
import http2 from "node:http2";
import { BigQueryFake } from "../../test/support/bigquery-fake.js";

// With Node's window of 64 KB, any writer waits for this process after each hundred rows. grpc-js has no option for it.
const WINDOW_BYTES = 8 * 1024 * 1024;
const { createServer } = http2;
Object.assign(http2, {
  createServer: (options: http2.ServerOptions) =>
    createServer({ ...options, settings: { initialWindowSize: WINDOW_BYTES } }).on("session", (session) =>
      session.setLocalWindowSize(WINDOW_BYTES),
    ),
});

const fake = await new BigQueryFake().start();
let rows = 0;
fake.model.append = (_stream: string, _offset: number, _descriptor: unknown, encoded: unknown[]) => {
  rows += encoded.length;
};
process.on("message", () => process.send?.(rows)).on("disconnect", () => fake.stop());
process.send?.(fake.options);
