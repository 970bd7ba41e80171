import { toFunctionSelector } from "viem";
import { describe, expect, test } from "vitest";
import { projectAaveV3Reserve } from "../../src/projections/aave-v3.js";
import { foldChain } from "../support/fold.js";
import { loadRecording, truthAt } from "../support/recording.js";

const RAY = 10n ** 27n;
const recording = loadRecording("aave-v3");
const { messages, records, latest } = await foldChain(recording);
const rows = messages.map(({ row }) => row).filter((row) => !row.is_dropped);
const revisionAt = (block) =>
  Number(recording.answer(recording.manifest.contracts[0].address, toFunctionSelector("POOL_REVISION()"), block));
const logged = (block, ...names) =>
  records.find(({ header }) => header.number === block).events.some(({ name }) => names.includes(name));

/** Each row whose reserve next accrues in a later block, with what the getters say after that accrual. */
const accruals = rows.flatMap((row, i) => {
  const next = rows.slice(i + 1).find(({ asset }) => asset === row.asset);
  if (!next || next.last_update_timestamp === row.last_update_timestamp || logged(next.block_num, "Upgraded"))
    return [];
  const options = { timestamp: next.timestamp, revision: revisionAt(next.block_num) };
  const { fields } = truthAt(recording, next.block_num).get(row.ordering_key);
  return [{ row, options, block: next.block_num, fields, projected: projectAaveV3Reserve(row, options) }];
});

describe("projectAaveV3Reserve", () => {
  test("gives the indexes that the pool stores at its next accrual, in every version", () => {
    expect(new Set(accruals.map(({ options }) => options.revision)).size).toBe(8);
    for (const { block, fields, projected, options } of accruals) {
      expect(projected.variableBorrowIndex).toBe(BigInt(fields.variable_borrow_index));
      // Before 3.4 a flash loan's premium goes into the index too.
      if (options.revision >= 8 || !logged(block, "FlashLoan")) {
        expect(projected.liquidityIndex).toBe(BigInt(fields.liquidity_index));
      }
    }
  });

  test("gives the balances that the getters imply, rounded for the protocol, without being told the revision", () => {
    const recent = accruals.filter(({ options }) => options.revision >= 9);
    expect(recent.length).toBeGreaterThan(100);
    for (const { row, options, block, fields } of recent) {
      const projected = projectAaveV3Reserve(row, { timestamp: options.timestamp });
      const [supplyIndex, debtIndex] = [BigInt(fields.liquidity_index), BigInt(fields.variable_borrow_index)];
      expect(projected.totalSupply).toBe((BigInt(row.scaled_total_supply) * supplyIndex) / RAY);
      expect(projected.totalVariableDebt).toBe((BigInt(row.scaled_total_variable_debt) * debtIndex + RAY - 1n) / RAY);
      if (!logged(block, "FlashLoan", "MintedToTreasury", "LiquidationCall")) {
        expect(projected.accruedToTreasury).toBe((BigInt(fields.accrued_to_treasury) * supplyIndex) / RAY);
      }
    }
  });

  test("gives the utilisation at which the curve has the pool's borrow rate", () => {
    const fresh = rows.filter(
      (row) =>
        row.virtual_underlying_balance !== undefined &&
        row.last_update_timestamp === row.timestamp &&
        !logged(row.block_num, "LiquidationCall", "Upgraded"),
    );
    expect(fresh.length).toBeGreaterThan(100);
    for (const row of fresh) {
      const options = { timestamp: row.timestamp, revision: revisionAt(row.block_num) };
      const [used, kink] = [projectAaveV3Reserve(row, options).utilisation, row.optimal_usage_ratio].map(Number);
      const rate =
        Number(row.base_variable_borrow_rate) +
        (row.variable_rate_slope1 * Math.min(used, kink)) / kink +
        (row.variable_rate_slope2 * Math.max(used - kink, 0)) / (1e27 - kink);
      expect(rate / 1e27).toBeCloseTo(row.variable_borrow_rate / 1e27, 9);
    }
  });

  test("leaves utilisation out before 3.1, and gives zeros for a dropped reserve", () => {
    expect(projectAaveV3Reserve(rows[0], rows[0])).not.toHaveProperty("utilisation");
    const dropped = [...latest.values()].find((row) => row.is_dropped);
    expect(new Set(Object.values(projectAaveV3Reserve(dropped, dropped)))).toEqual(new Set([0n]));
  });

  test("refuses a time before the row's accrual", () => {
    const timestamp = rows[0].last_update_timestamp - 1;
    expect(() => projectAaveV3Reserve(rows[0], { timestamp })).toThrow(`cannot be projected to ${timestamp}`);
  });
});
