import type { Database } from "../../support/sqlite.js";
import type { ChainView } from "../head.js";
import { FinalState } from "./final-state.js";
import { Meta } from "./meta.js";
import { standingCommits } from "./stored-journal.js";

/** The chain as a reader of a state directory sees it, without any module. */
export function readStoredChain(database: Database) {
  const meta = new Meta(database);
  const { tables = [], manifest } = meta.get("owner") ?? {};
  const finalState = new FinalState(database, tables);
  const unfinalized = standingCommits(database, tables);
  const anchor = finalState.anchor()?.block;
  const tip = unfinalized.at(-1)?.block ?? anchor;
  const chain: ChainView = { chainId: manifest?.chainId ?? 0, anchor, tip, distrusted: meta.get("distrusted") ?? [] };
  return { chain, tables, finalState, unfinalized };
}
