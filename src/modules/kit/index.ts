// All that a module needs.
export { BlockrowsError } from "../../support/errors.js";
export {
  type ContractKind,
  defineContract,
  type Event,
  type EventOf,
  type ListedContract,
  onlyEvents,
  type RawLog,
} from "./contract.js";
export { defineFact, type Fact } from "./fact.js";
export {
  type Baseline,
  type Block,
  type Deployment,
  type Discovery,
  defineModule,
  defineReader,
  type FoldBlock,
  type Module,
  type ReaderContext,
  type Seeding,
  type Stage,
} from "./module.js";
export { all, allOf, codeAt, defineGetters, optional, type Reading } from "./reading.js";
export { type Collection, defineCollection, type ReadonlyState, type State, type Store } from "./state.js";

export const ZERO_ADDRESS = "0x0000000000000000000000000000000000000000";
