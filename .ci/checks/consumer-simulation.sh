# The consumer against 10,000 seeded schedules of faults. `npm test` runs the first 200.
SCHEDULES=10000 npx vitest run test/consumer/simulation.test.ts
