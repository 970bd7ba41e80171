// Kuru on Monad. Addresses and the block are as integrators report them. The wallets' implementation is not known.
import type { ManifestInput } from "../parse.js";

/**
 * The contracts' own blocks are not known. DefiLlama scans the router from 113,624,576, but the AccountCore may be
 * older than that. Both replace a deployment that was made three days before, at this block.
 */
const KURU = { startBlock: 112_776_229, revision: "D" };

export const monad: ManifestInput = {
  chainId: 143,
  multicall3: { address: "0xcA11bde05977b3631167028862bE2a173976CA11", startBlock: 9_248_132 },
  contracts: [
    { protocol: "kuru_account_core", address: "0x264123a9B96Cc1193944cC25C188f1bD3dFa670e", ...KURU },
    { protocol: "kuru_spot_router", address: "0xBdDF3556701B7ECca5d69416CFfd7F86D37E52b3", ...KURU },
  ],
};
