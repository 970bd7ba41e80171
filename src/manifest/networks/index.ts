import type { ManifestInput } from "../parse.js";

/** The manifests that `--network` names. */
export const NETWORKS: Readonly<Record<string, ManifestInput>> = {};
