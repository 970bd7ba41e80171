// A reserve's indexes and totals, from the pool's logs. The tokens' logs mix in each holder's interest and rounding.
import type { AaveV3ReserveState } from "../../../gen/tables/aave-v3.js";
import type { PoolEvent } from "./contracts.js";
import { borrowIndexAfter, liquidityIndexAfter, percentOf, type Rounding, toScaled, treasuryShare } from "./math.js";
import { V3_4, V3_5, V3_7 } from "./revisions.js";

type Reserve = AaveV3ReserveState;
type ArgsOf<Name> = Extract<PoolEvent, { name: Name }>["args"];

/** Gives nothing for a reserve whose logs do not count in this block. */
export type EditReserve = (asset: string) => Reserve | undefined;

/** Folds one block of one pool. */
export class Ledger {
  /** By asset, the bad debt of the liquidation under way. It is logged before its reserve accrues. */
  readonly #badDebts = new Map<string, bigint>();
  /** By asset, the treasury's share of this block's accrual, and the `ReserveDataUpdated` logs from that one on. */
  readonly #accruals = new Map<string, { share: bigint; updates: number }>();

  constructor(
    private readonly edit: EditReserve,
    private readonly revision: number,
    private readonly now: number,
  ) {}

  /** Brings a reserve up to now at its stored rates, and gives the treasury's share. It happens once a timestamp. */
  accrue(reserve: Reserve, loggedBorrowIndex?: bigint): bigint | undefined {
    if (reserve.last_update_timestamp === this.now) return undefined;
    const seconds = this.#elapsed(reserve);
    const liquidityIndex = liquidityIndexAfter(reserve, seconds);
    const borrowIndex = loggedBorrowIndex ?? borrowIndexAfter(reserve, seconds, this.revision);
    const share = treasuryShare(reserve, liquidityIndex, borrowIndex, this.revision);
    reserve.accrued_to_treasury += share;
    reserve.liquidity_index = liquidityIndex;
    reserve.variable_borrow_index = borrowIndex;
    reserve.last_update_timestamp = this.now;
    return share;
  }

  /** `flashShare` is the treasury's share of a flash loan's premium before 3.4, in bps. */
  fold(event: PoolEvent, flashShare: number): void {
    const { name, args } = event;
    if (name === "LiquidationCall") this.#liquidate(args);
    else if (name === "DeficitCreated") {
      this.#badDebts.set(args.debtAsset, (this.#badDebts.get(args.debtAsset) ?? 0n) + args.amountCreated);
    } else if (name !== "Upgraded") {
      const reserve = this.edit("reserve" in args ? args.reserve : args.asset);
      if (reserve) this.#foldAction(event, reserve, flashShare);
    }
  }

  #foldAction({ name, args }: PoolEvent, reserve: Reserve, flashShare: number): void {
    switch (name) {
      case "ReserveDataUpdated":
        this.#update(reserve, args);
        break;
      case "Supply":
        reserve.scaled_total_supply += this.#asSupply(reserve, args.amount, "down");
        addLiquidity(reserve, args.amount);
        break;
      case "Withdraw":
        this.#withdraw(reserve, args.amount);
        break;
      case "Borrow":
        reserve.scaled_total_variable_debt += this.#asDebt(reserve, args.amount, "up");
        addLiquidity(reserve, -args.amount);
        break;
      case "Repay":
        reserve.scaled_total_variable_debt -= this.#asDebt(reserve, args.amount, "down");
        if (args.useATokens) reserve.scaled_total_supply -= this.#asSupply(reserve, args.amount, "up");
        else addLiquidity(reserve, args.amount);
        break;
      case "FlashLoan": {
        // The suppliers' part is in the logged index already. A loan that is kept as debt has a Borrow and no premium.
        const toTreasury = this.revision >= V3_4 ? args.premium : percentOf(args.premium, flashShare);
        reserve.accrued_to_treasury += this.#asSupply(reserve, toTreasury, "down");
        addLiquidity(reserve, args.premium);
        break;
      }
      case "MintedToTreasury": {
        const index = liquidityIndexAfter(reserve, this.#elapsed(reserve));
        reserve.scaled_total_supply += toScaled(args.amountMinted, index, "up", this.revision);
        reserve.accrued_to_treasury = 0n;
        break;
      }
      case "DeficitCovered":
        reserve.scaled_total_supply -= this.#asSupply(reserve, args.amountCovered, "up");
        reserve.deficit -= args.amountCovered;
        break;
      case "IsolationModeTotalDebtUpdated":
        reserve.isolation_mode_total_debt = args.totalDebt;
    }
  }

  #update(reserve: Reserve, args: ArgsOf<"ReserveDataUpdated">): void {
    const share = this.accrue(reserve, args.variableBorrowIndex);
    if (share !== undefined) this.#accruals.set(reserve.asset, { share, updates: 0 });
    const accrual = this.#accruals.get(reserve.asset);
    if (accrual) accrual.updates++;
    reserve.liquidity_rate = args.liquidityRate;
    reserve.variable_borrow_rate = args.variableBorrowRate;
    reserve.liquidity_index = args.liquidityIndex;
    reserve.variable_borrow_index = args.variableBorrowIndex;
  }

  #liquidate(args: ArgsOf<"LiquidationCall">): void {
    const collateral = this.edit(args.collateralAsset);
    if (collateral) {
      // Where the liquidator takes aTokens, no log tells of this accrual.
      if (this.revision >= V3_5) this.accrue(collateral);
      if (!args.receiveAToken) this.#withdraw(collateral, args.liquidatedCollateralAmount);
      if (args.collateralAsset === args.debtAsset) this.#repeatAccrual(collateral, args.receiveAToken ? 1 : 2);
    }
    // Bad debt can be in any reserve. In the repaid one it is burnt with the repayment, and so rounded once.
    for (const asset of new Set([args.debtAsset, ...this.#badDebts.keys()])) {
      const reserve = this.edit(asset);
      if (!reserve) continue;
      const repaid = asset === args.debtAsset ? args.debtToCover : 0n;
      const bad = this.#badDebts.get(asset) ?? 0n;
      reserve.scaled_total_variable_debt -= this.#asDebt(reserve, repaid + bad, "down");
      reserve.deficit += bad;
      addLiquidity(reserve, repaid);
    }
    this.#badDebts.clear();
  }

  /** 3.5 and 3.6 accrue both sides of a liquidation from stale copies, so one reserve on both pays the treasury twice. */
  #repeatAccrual(reserve: Reserve, ownUpdates: number): void {
    const accrual = this.#accruals.get(reserve.asset);
    if (this.revision >= V3_5 && this.revision < V3_7 && accrual?.updates === ownUpdates) {
      reserve.accrued_to_treasury += accrual.share;
    }
  }

  #elapsed(reserve: Reserve): bigint {
    return BigInt(this.now - reserve.last_update_timestamp);
  }

  #withdraw(reserve: Reserve, amount: bigint): void {
    reserve.scaled_total_supply -= this.#asSupply(reserve, amount, "up");
    addLiquidity(reserve, -amount);
  }

  #asSupply(reserve: Reserve, amount: bigint, rounding: Rounding): bigint {
    return toScaled(amount, reserve.liquidity_index, rounding, this.revision);
  }

  #asDebt(reserve: Reserve, amount: bigint, rounding: Rounding): bigint {
    return toScaled(amount, reserve.variable_borrow_index, rounding, this.revision);
  }
}

function addLiquidity(reserve: Reserve, amount: bigint): void {
  if (reserve.virtual_underlying_balance !== undefined) reserve.virtual_underlying_balance += amount;
}
