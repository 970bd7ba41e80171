// One AccountCore with everything that belongs to it.
import { AccountCore, Authority, Hook, KeeperRegistry, Router } from "./contracts.js";

export class Venue {
  /** Every venue has the same account ids. */
  accounts = [1, 2, 3, 4, 5, 2 ** 40 - 1];
  engines = [];
  /** Steps that wait for the venue's next move. */
  postponed = [];
  neighbour = null;

  /** A venue that is not `listed` is a decoy: it is in no manifest and no truth. */
  constructor(chain, { listed }) {
    this.chain = chain;
    this.listed = listed;
    this.people = Array.from({ length: 4 }, chain.address);
    this.core = new AccountCore(this, "account_core");
    this.router = new Router(this, "perp_router");
    this.authority = new Authority(this, "protocol_authority");
    this.keepers = new KeeperRegistry(this, "keeper_authority");
    this.hooks = [new Hook(this, "example_hook"), new Hook(this, "example_hook")];
    this.firstRoles = { admin: this.people[0], operator: this.people.slice(1, 3) };
    for (const [role, holders] of Object.entries(this.firstRoles))
      this.authority.holders[role] = new Set([holders].flat());
  }

  get markets() {
    return this.engines.flatMap(({ markets }) => markets);
  }

  get books() {
    return this.engines.flatMap(({ books }) => books);
  }

  /** The second hook is no proxy, and has no owner. */
  get proxies() {
    return [this.router, this.authority, this.keepers, this.hooks[0], ...this.engines, ...this.books];
  }

  reach(name) {
    if (this.listed) this.chain.reached.add(name);
  }

  manifestEntries() {
    const entry = (protocol, { address }, more = {}) => ({
      protocol,
      address,
      startBlock: 1,
      wire: "provisional",
      ...more,
    });
    return [
      entry("kuru_perp_account_core", this.core),
      entry("kuru_perp_router", this.router),
      entry("kuru_protocol_authority", this.authority, { settings: this.firstRoles }),
      entry("kuru_keeper_authority", this.keepers),
      ...this.hooks.map((hook) => entry("kuru_example_hook", hook, { settings: hook.immutables })),
    ];
  }
}
