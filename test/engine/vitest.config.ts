import { defineConfig } from "vitest/config";

// These need Go or ../shared and take minutes, so .ci/checks/substreams.sh runs them and `npm test` does not.
export default defineConfig({ test: { include: ["test/engine/*.check.ts"], testTimeout: 600_000 } });
