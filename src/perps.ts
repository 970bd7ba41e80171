// `blockrows/perps`: what it takes to write a perp wire, and to read margin through one. `blockrows/module` has the rest.
export { type MarginNamespace, type MarginReading, type ReadMarginOptions, readMargin } from "./api/perp-margin.js";
export type * from "./modules/perps/events.js";
export { perpsModule } from "./modules/perps/index.js";
export { provisionalWire } from "./modules/perps/provisional/index.js";
export type * from "./modules/perps/wire.js";
export { defineDecoder } from "./modules/perps/wire.js";
