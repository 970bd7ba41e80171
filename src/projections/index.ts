// `blockrows/margin`: what the lending markets' rows imply at a given time. Pure functions that load nothing of the indexer.

export type { AaveV3ReserveState } from "../gen/tables/aave-v3.js";
export type { AaveV4SpokeReserveState } from "../gen/tables/aave-v4.js";
export type { CompoundV3CometAssetState, CompoundV3CometState } from "../gen/tables/compound-v3.js";
export type { MetaMorphoVaultMarketState, MetaMorphoVaultState, MorphoBlueMarketState } from "../gen/tables/morpho.js";
export type { RowOf } from "../rows/row.js";
export { type AaveV3ProjectionOptions, type AaveV3ReserveProjection, projectAaveV3Reserve } from "./aave-v3.js";
export {
  type AaveV4Balances,
  type AaveV4ReserveProjection,
  aaveV4SupplyAssets,
  projectAaveV4Reserve,
} from "./aave-v4.js";
export { type CometProjection, projectComet } from "./compound-v3.js";
export { type MetaMorphoVaultOptions, type MetaMorphoVaultProjection, projectMetaMorphoVault } from "./meta-morpho.js";
export {
  type MorphoMarketProjection,
  morphoBorrowAssets,
  morphoSupplyAssets,
  projectMorphoMarket,
} from "./morpho.js";
export type { ProjectionOptions } from "./time.js";
