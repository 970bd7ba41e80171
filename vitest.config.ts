import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // A limit against hangs, generous enough for a busy machine. Speed is measured by `npm run bench`.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Without this, Google's clients probe the cloud metadata address.
    env: { METADATA_SERVER_DETECTION: "none" },
  },
});
