// The BigQuery fake in a process of its own, counting rows instead of keeping them.
import { BigQueryFake } from "../../test/support/bigquery-fake.js";

const fake = await new BigQueryFake().start();
let rows = 0;
fake.model.append = (_stream: string, _offset: number, _descriptor: unknown, encoded: unknown[]) => {
  rows += encoded.length;
};
process.on("message", () => process.send?.(rows)).on("disconnect", () => fake.stop());
process.send?.(fake.options);
