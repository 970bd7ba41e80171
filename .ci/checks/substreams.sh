# The Substreams package on the real engine, on whole recordings with forks, and on real mainnet blocks.
npx vitest run --config test/engine/vitest.config.ts
