// Authority roles, trigger keepers and the example hook. What constructors set silently comes from the manifest.

import { authorityRolesTable, hookSettingTable, triggerKeeperTable } from "../../gen/tables/orderbook_access.js";
import { type Block, defineCollection, type Event, type ListedContract, type State } from "../kit/index.js";
import { forEachTyped, KINDS } from "./contracts.js";
import type { AuthorityEvent } from "./events.js";
import type { PerpWire } from "./wire.js";

/** The contracts whose `settings` have become rows. */
export const constructed = defineCollection<boolean>("perps.constructed");

export const accessTables = [authorityRolesTable, triggerKeeperTable, hookSettingTable];

export function foldAccess(wire: PerpWire, { number, contracts, events }: Block<Event>, state: State): void {
  for (const entry of contracts) {
    if (entry.settings && entry.startBlock <= number && !state.of(constructed).get(entry.address)) {
      construct(entry, state);
    }
  }
  forEachTyped(wire, "authority", events, (event, { log }) => changeRole(log.address, event, state));
  forEachTyped(wire, "keeperAuthority", events, ({ keeper, enabled }, { log }) => {
    state.of(triggerKeeperTable).set(`${log.address}:${keeper}`, { keeper_authority: log.address, keeper, enabled });
  });
  forEachTyped(wire, "hook", events, ({ field, value }, { log: { address: hook } }) => {
    if (value === undefined) state.of(hookSettingTable).delete(`${hook}:${field}`);
    else state.of(hookSettingTable).set(`${hook}:${field}`, { hook, field, value, source: "event" });
  });
}

function construct({ protocol, address, settings = {} }: ListedContract, state: State): void {
  state.of(constructed).set(address, true);
  const isAuthority = protocol === KINDS.authority;
  if (isAuthority) state.of(authorityRolesTable).set(address, { authority: address, roles: [], holders: [] });
  for (const [name, values] of Object.entries(settings)) {
    for (const value of [values].flat()) {
      if (isAuthority) changeRole(address, { type: "role", role: name, account: value, granted: true }, state);
      else {
        state.of(hookSettingTable).set(`${address}:${name}`, { hook: address, field: name, value, source: "manifest" });
      }
    }
  }
}

function changeRole(authority: string, { role, account, granted }: AuthorityEvent, state: State): void {
  const row = state.of(authorityRolesTable).edit(authority);
  const grants = row.roles
    .map((name, i) => ({ role: name, account: row.holders[i] as string }))
    .filter((grant) => grant.role !== role || grant.account !== account)
    .concat(granted ? [{ role, account }] : [])
    .sort(byRoleAndAccount);
  row.roles = grants.map((grant) => grant.role);
  row.holders = grants.map((grant) => grant.account);
}

type Grant = Pick<AuthorityEvent, "role" | "account">;

function byRoleAndAccount(a: Grant, b: Grant): number {
  if (a.role !== b.role) return a.role < b.role ? -1 : 1;
  return a.account < b.account ? -1 : 1;
}
