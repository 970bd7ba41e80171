import type { Module } from "./kit/index.js";
import { aaveV3 } from "./margin/aave-v3/index.js";
import { aaveV4 } from "./margin/aave-v4/index.js";
import { compoundV3 } from "./margin/compound-v3/index.js";
import { morpho } from "./margin/morpho/index.js";
import { orderbook } from "./orderbook/index.js";
import { perps } from "./perps/index.js";

export const BUILT_IN_MODULES: readonly Module[] = [
  // One a protocol. Their order changes nothing.
  morpho,
  orderbook,
  perps,
  aaveV3,
  aaveV4,
  compoundV3,
];
