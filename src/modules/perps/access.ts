// Authority roles, trigger keepers and the example hook. What constructors set silently comes from the manifest.

import { authorityRolesTable, hookSettingTable, triggerKeeperTable } from "../../gen/tables/orderbook_access.js";
import { quote } from "../../support/printable.js";
import { type Block, defineCollection, type Event, type ListedContract, type State } from "../kit/index.js";
import { forEachTyped, KINDS, refusal } from "./contracts.js";
import type { AuthorityEvent } from "./events.js";
import type { PerpWire } from "./wire.js";

/** The contracts whose `settings` have become rows. */
export const constructed = defineCollection<boolean>("perps.constructed");

export const accessTables = [authorityRolesTable, triggerKeeperTable, hookSettingTable];

export function checkSettings(entry: ListedContract): void {
  const isAuthority = entry.protocol === KINDS.authority;
  if (isAuthority && !entry.settings) {
    throw refusal(entry, 'has no settings: give the roles that its constructor set, such as { "admin": "0x…" }');
  }
  for (const [name, value] of Object.entries(entry.settings ?? {})) {
    const refuse = (fault: string) => refusal(entry, `has the setting ${quote(name)}, ${fault}`);
    if (!/^\w{1,64}$/.test(name)) throw refuse("which is no name: use up to 64 letters, digits and underscores");
    if (isAuthority && ![value].flat().every((holder) => /^0x[\da-f]{40}$/.test(holder))) {
      throw refuse("with a holder that is no address: give 0x and 40 hex digits");
    }
    if (!isAuthority && typeof value !== "string") throw refuse("which is a list: give one value");
  }
}

export function foldAccess(wire: PerpWire, { number, contracts, events }: Block<Event>, state: State): void {
  for (const entry of contracts) {
    if (entry.settings && entry.startBlock <= number && !state.of(constructed).get(entry.address))
      construct(entry, state);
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
      else
        state.of(hookSettingTable).set(`${address}:${name}`, { hook: address, field: name, value, source: "manifest" });
    }
  }
}

function changeRole(authority: string, { role, account, granted }: AuthorityEvent, state: State): void {
  const row = state.of(authorityRolesTable).edit(authority);
  const grants = row.roles
    .map((name, i) => ({ role: name, account: row.holders[i] as string }))
    .filter((grant) => grant.role !== role || grant.account !== account)
    .concat(granted ? [{ role, account }] : [])
    .sort((a, b) => ((a.role === b.role ? a.account < b.account : a.role < b.role) ? -1 : 1));
  row.roles = grants.map((grant) => grant.role);
  row.holders = grants.map((grant) => grant.account);
}
