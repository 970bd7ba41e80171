// What the perp module asks of its entries in a manifest.
import { quote } from "../../support/printable.js";
import type { ListedContract } from "../kit/index.js";
import { refusal } from "../orderbook/refusal.js";
import { KINDS } from "./contracts.js";
import type { PerpWire } from "./wire.js";

/** An AccountCore's other logs are not ours to judge, so only its router can show that the wire fits. */
const PARTNERS: Record<string, string> = { [KINDS.router]: KINDS.accountCore, [KINDS.accountCore]: KINDS.router };

export function checkEntries({ name }: PerpWire, contracts: readonly ListedContract[]): void {
  const has = (kind: string) => contracts.some(({ protocol }) => protocol === kind);
  for (const entry of contracts) {
    if (entry.wire === undefined) {
      throw refusal(entry, `names no wire, and Kuru has published none: add "wire": "${name}", or supply your own`);
    }
    if (entry.wire !== name) {
      const asked = JSON.stringify(entry.wire);
      throw refusal(entry, `asks for the wire ${asked}, but "${name}" is loaded: give --module with that wire`);
    }
    const partner = PARTNERS[entry.protocol];
    if (partner && !has(partner)) throw refusal(entry, `has no ${partner} beside it: list both`);
  }
  contracts.forEach(checkSettings);
}

function checkSettings(entry: ListedContract): void {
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
