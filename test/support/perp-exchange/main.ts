// Writes one recording a seed: tsx test/support/perp-exchange/main.ts FOLDER SEED...
import { join } from "node:path";
import { recordExchange } from "./exchange.js";

const [folder, ...seeds] = process.argv.slice(2);
for (const seed of seeds) recordExchange(join(folder, `perps-${seed}`), { seed: Number(seed) });
