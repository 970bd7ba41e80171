import type { Module } from "./kit/index.js";
import { morpho } from "./margin/morpho/index.js";

export const BUILT_IN_MODULES: readonly Module[] = [
  // One a protocol. Their order changes nothing.
  morpho,
];
