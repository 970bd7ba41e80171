// Turns stored integers into what people read. These figures are rounded, and the stored value goes with each.
import type { Column } from "../../rows/table.js";
import { printable } from "../../support/printable.js";
import { count, duration, shortHex } from "../../support/words.js";
import type { Cell } from "./answers.js";
import type { Fields, Tokens } from "./tokens.js";

const SECONDS_A_YEAR = 365 * 86_400;
/** The end of the year 9999. A later time is a contract's way to say never. */
const LAST_DATE = 253_402_300_799;
const MAX_TEXT_LENGTH = 500;

/** A shown value is the stored one divided by `per`. */
type Scale = readonly [per: number, unit: string];

const FIXED: Readonly<Record<string, Scale>> = {
  WAD: [1e18, ""],
  RAY: [1e27, ""],
  "1e15": [1e15, ""],
  bps: [100, "%"],
  "basis points": [100, "%"],
  "parts per 10^7": [1e5, "%"],
  "basis points per year": [100, "% a year"],
  "RAY per year": [1e25, "% a year"],
  "WAD per second": [1e16 / SECONDS_A_YEAR, "% a year"],
  "hundredths of a token": [100, ""],
  "10^-8 quote tokens": [1e8, ""],
  "whole tokens": [1, ""],
};

/** The columns that may name the token of an amount. */
const TOKEN_COLUMNS: Readonly<Record<string, readonly string[]>> = {
  "loan token atoms": ["loan_token"],
  "collateral token atoms": ["collateral_token"],
  "base token atoms": ["base_token"],
  "quote token atoms": ["quote_token"],
  "asset atoms": ["asset"],
  "token atoms": ["token", "underlying", "asset"],
};

const PRECISIONS: Readonly<Record<string, string>> = {
  "price units": "price_precision",
  "size units": "size_precision",
};

export const isNumeric = ({ kind }: Column) => kind === "number" || kind === "decimal";

/** Where the rows do not give the scale, the value stays as it is stored, and says in what. */
export function scaleOf({ unit = "" }: Column, row: Fields, tokens: Tokens): Scale {
  if (FIXED[unit]) return FIXED[unit];
  const per = tokens.atomsOf(row, ...(TOKEN_COLUMNS[unit] ?? [])) ?? Number(row[PRECISIONS[unit] ?? ""]);
  if (per > 0) return [per, ""];
  // "loan token atoms" and its like are shortened to "atoms".
  return [1, unit.replace(/^(\w+ )?(token|asset) (?=atoms)/, "")];
}

export function cellOf(column: Column, row: Fields, tokens: Tokens): Cell {
  const value = row[column.name] ?? null;
  if (value === null) return null;
  if (column.kind === "boolean") return Number(value) ? ["yes", "true"] : ["no", "false"];
  const items: unknown[] = column.list ? JSON.parse(String(value)) : [value];
  const shown = items.map((item) =>
    isNumeric(column) ? showNumber(column, String(item), scaleOf(column, row, tokens)) : shortHex(String(item)),
  );
  return [asText(shown.join(", ") || (column.list ? "none" : "")), asText(String(value))];
}

function asText(text: string): string {
  return printable(text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text);
}

const ROUNDED = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 6,
  roundingPriority: "morePrecision",
});

/** Neighbouring price levels must not look alike. */
const PRICE = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

function showNumber({ unit: stored }: Column, digits: string, [per, unit]: Scale): string {
  const value = Number(digits) / per;
  if (stored === "seconds") return duration(value);
  if (stored === "Unix seconds") {
    if (value <= 0 || value > LAST_DATE) return digits;
    return `${new Date(value * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  }
  const format = stored === "price units" ? PRICE : ROUNDED;
  const isHuge = stored !== undefined && Math.abs(value) >= 1e15;
  const figure = isHuge ? value.toExponential(4).replace("+", "") : per === 1 ? count(digits) : format.format(value);
  return unit.startsWith("%") ? figure + unit : `${figure} ${unit}`.trimEnd();
}
