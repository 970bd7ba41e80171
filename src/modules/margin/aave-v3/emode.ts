// E-mode categories, and the columns that repeat their terms for each member.
import type { AaveV3ReserveState } from "../../../gen/tables/aave-v3.js";
import { all, BlockrowsError, type Reading } from "../../kit/index.js";
import { poolGetters, since } from "./contracts.js";
import { V3_2, V3_6 } from "./revisions.js";

export interface Terms {
  readonly ltv: number;
  readonly liquidationThreshold: number;
  readonly liquidationBonus: number;
}

/** Each bitmap has a bit for each reserve id. */
export interface Category {
  readonly id: number;
  readonly terms: Terms;
  readonly collateral: bigint;
  readonly borrowable: bigint;
  readonly ltvzero: bigint;
}

export function collateralColumns(ids: readonly number[], termsOf: (id: number) => Terms) {
  const terms = ids.map(termsOf);
  return {
    emode_collateral_categories: ids,
    emode_ltvs: terms.map(({ ltv }) => ltv),
    emode_liquidation_thresholds: terms.map(({ liquidationThreshold }) => liquidationThreshold),
    emode_liquidation_bonuses: terms.map(({ liquidationBonus }) => liquidationBonus),
  } satisfies Partial<AaveV3ReserveState>;
}

export function withMembership(ids: readonly number[], id: number, member: boolean): number[] {
  const others = ids.filter((other) => other !== id);
  return member ? [...others, id].sort((a, b) => a - b) : others;
}

export function* readCategory(pool: string, id: number, revision: number): Reading<Category> {
  const [data, collateral = 0n, borrowable = 0n, ltvzero = 0n] = yield* all([
    poolGetters.getEModeCategoryData(pool, id),
    since(V3_2, revision, poolGetters.getEModeCategoryCollateralBitmap(pool, id)),
    since(V3_2, revision, poolGetters.getEModeCategoryBorrowableBitmap(pool, id)),
    since(V3_6, revision, poolGetters.getEModeCategoryLtvzeroBitmap(pool, id)),
  ]);
  const { ltv, liquidationThreshold, liquidationBonus } = data;
  return { id, terms: { ltv, liquidationThreshold, liquidationBonus }, collateral, borrowable, ltvzero };
}

/** `soleCategory` is what a reserve's configuration holds before 3.2, when there are no bitmaps. */
export function emodeColumns(categories: readonly Category[], reserveId: number, soleCategory: number | undefined) {
  const idsIn = (bitmap: "collateral" | "borrowable" | "ltvzero") =>
    categories
      .filter((category) => (category[bitmap] >> BigInt(reserveId)) & 1n)
      .map(({ id }) => id)
      .sort((a, b) => a - b);
  const sole = soleCategory ? [soleCategory] : undefined;
  const terms = new Map(categories.map(({ id, terms }) => [id, terms]));
  return {
    ...collateralColumns(sole ?? idsIn("collateral"), (id) => terms.get(id) ?? neverSeen(id)),
    emode_borrowable_categories: sole ?? idsIn("borrowable"),
    emode_ltvzero_categories: idsIn("ltvzero"),
  };
}

function neverSeen(id: number): never {
  throw new BlockrowsError(
    `A reserve is in e-mode category ${id}, which no log has named: set each startBlock at or before its contract's deployment.`,
  );
}
