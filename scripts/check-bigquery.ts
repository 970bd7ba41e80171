// `npm run check-bigquery -- PROJECT/DATASET` runs the tests' end-to-end checks against a real project, and is billed to it.
import { messageOf } from "../src/support/errors.js";
import { checkService } from "../test/support/bigquery-checks.js";

const [target, query] = process.argv[2]?.split("?") ?? [];
if (!target) {
  console.error("Name a dataset that does not exist yet: npm run check-bigquery -- PROJECT/DATASET");
  process.exit(2);
}

try {
  for await (const passed of checkService({ target, options: Object.fromEntries(new URLSearchParams(query)) })) {
    console.log(`ok: ${passed}`);
  }
  console.log(`Drop the dataset with: bq rm -r -d ${target.replace("/", ":")}`);
} catch (error) {
  console.error(`failed: ${messageOf(error)}`);
  process.exitCode = 1;
}
