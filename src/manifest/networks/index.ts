import type { ManifestInput } from "../parse.js";
import { base } from "./base.js";
import { mainnet } from "./mainnet.js";
import { monad } from "./monad.js";

/** The manifests that `--network` names. */
export const NETWORKS: Readonly<Record<string, ManifestInput>> = { mainnet, base, monad };
