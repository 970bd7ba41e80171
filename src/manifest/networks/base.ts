// Base. Addresses are from the protocols' own address books, and blocks from other indexers.
import type { ManifestInput } from "../parse.js";

// As on mainnet, a protocol's contracts all start with its first.
const MORPHO = 13_977_148;
const AAVE_V3 = 2_357_134;
const COMPOUND = 2_197_588;
/** The last day of 2024, before this version of Aave existed. The contracts' own blocks are not known. */
const AAVE_V4 = 24_450_000;

export const base: ManifestInput = {
  chainId: 8453,
  multicall3: { address: "0xcA11bde05977b3631167028862bE2a173976CA11", startBlock: 5022 },
  contracts: [
    { protocol: "morpho_blue", address: "0xBBBBBbbBBb9cC5e90e3b3Af64bdAF62C37EEFFCb", startBlock: MORPHO },
    { protocol: "meta_morpho_factory", address: "0xA9c3D3a366466Fa809d1Ae982Fb2c46E5fC41101", startBlock: MORPHO }, // 1.0
    { protocol: "meta_morpho_factory", address: "0xFf62A7c278C62eD665133147129245053Bbf5918", startBlock: MORPHO }, // 1.1
    { protocol: "aave_v3_pool", address: "0xA238Dd80C259a72e81d7e4664a9801593F98d1c5", startBlock: AAVE_V3 },
    { protocol: "aave_v3_configurator", address: "0x5731a04B1E775f0fdd454Bf70f3335886e9A96be", startBlock: AAVE_V3 },
    { protocol: "aave_v3_oracle", address: "0x2Cc0Fc26eD4563A5ce5e8bdcfe1A2878676Ae156", startBlock: AAVE_V3 },
    { protocol: "aave_v4_hub", address: "0xa4d5947Eb727A052bae69C593FfC84247EC9864E", startBlock: AAVE_V4 }, // Equities
    { protocol: "aave_v4_spoke", address: "0x17905Db0e4A3514467539956c084180616AE7B8D", startBlock: AAVE_V4 }, // MAG7
    { protocol: "compound_v3_comet", address: "0xb125E6687d4313864e53df431d5425969c15Eb2F", startBlock: COMPOUND }, // USDC
    { protocol: "compound_v3_comet", address: "0x46e6b214b524310239732D51387075E0e70970bf", startBlock: COMPOUND }, // WETH
    { protocol: "compound_v3_comet", address: "0x2c776041CCFe903071AF44aa147368a9c8EEA518", startBlock: COMPOUND }, // USDS
    { protocol: "compound_v3_comet", address: "0x9c4ec768c28520B50860ea7a15bd7213a9fF58bf", startBlock: COMPOUND }, // USDbC
    { protocol: "compound_v3_comet", address: "0x784efeB622244d2348d4F2522f8860B96fbEcE89", startBlock: COMPOUND }, // AERO
  ],
};
