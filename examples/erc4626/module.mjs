// @ts-check
import { all, allOf, defineContract, defineGetters, defineModule, defineTable, parseAbi } from "blockrows/module";

const vaults = defineTable({
  index: 3000,
  name: "erc4626_vault_state",
  orderingKey: "erc4626:<vault>",
  meaning: "An ERC-4626 vault, at each block with a deposit or a withdrawal.",
  columns: {
    vault: { type: "address", meaning: "The vault." },
    deposited: { type: "uint256", unit: "asset atoms", meaning: "All deposits since startBlock." },
    withdrawn: { type: "uint256", unit: "asset atoms", meaning: "All withdrawals since startBlock." },
    total_assets: { type: "uint256", unit: "asset atoms", meaning: "What it manages." },
    total_supply: { type: "uint256", unit: "shares", meaning: "Its shares." },
  },
});

const vault = defineContract({
  name: "erc4626_vault",
  abi: parseAbi([
    "event Deposit(address indexed sender, address indexed owner, uint256 assets, uint256 shares)",
    "event Withdraw(address indexed sender, address indexed receiver, address indexed owner, uint256 assets, uint256 shares)",
  ]),
});

const getters = defineGetters(
  parseAbi(["function totalAssets() view returns (uint256)", "function totalSupply() view returns (uint256)"]),
);

/** @param {string} address */
function readTotals(address) {
  return allOf({ total_assets: getters.totalAssets(address), total_supply: getters.totalSupply(address) });
}

export default defineModule({
  name: "erc4626",
  version: 1,
  contracts: [vault],
  tables: [vaults],
  // No event gives a vault's yield, so extraction reads the totals.
  stages: [
    function* ({ events }) {
      yield* all(events.map(({ log }) => readTotals(log.address)));
    },
  ],
  fold(block, state) {
    for (const { name, args, log } of block.events) {
      const totals = block.read(readTotals(log.address));
      const row = state.of(vaults).edit(log.address, { vault: log.address, deposited: 0n, withdrawn: 0n, ...totals });
      Object.assign(row, totals);
      if (name === "Deposit") row.deposited += args.assets;
      else row.withdrawn += args.assets;
    }
  },
});
