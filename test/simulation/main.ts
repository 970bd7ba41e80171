// npm run simulate -- [--seeds N] [--first SEED], or --seed SEED to replay one and print all that happens in it.
import { parseArgs } from "node:util";
import { simulate } from "./schedule.js";

const text = { type: "string" };
const { values } = parseArgs({
  options: { seeds: { ...text, default: "1000" }, first: { ...text, default: "1" }, seed: text },
});

if (values.seed) await simulate(Number(values.seed), console.log);
else {
  const [first, count] = [Number(values.first), Number(values.seeds)];
  let failed = 0;
  for (let seed = first; seed < first + count; seed++) {
    try {
      await simulate(seed);
    } catch (error) {
      failed++;
      console.log(`Seed ${seed}: ${error.message}`);
    }
    if ((seed - first + 1) % 1000 === 0) console.error(`${seed - first + 1} schedules so far.`);
  }
  const { user, system } = process.cpuUsage();
  console.log(`${count} schedules, ${failed} failed, ${Math.round((user + system) / 1000 / count)} ms of CPU each.`);
  process.exitCode = failed > 0 || !(count > 0) ? 1 : 0;
}
