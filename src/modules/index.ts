// `blockrows/module`: all that a protocol outside this package needs.
export { parseAbi } from "viem";
export { defineTable } from "./kit/define-table.js";
export * from "./kit/index.js";
