// Share and interest arithmetic follows Morpho Blue. Oracles emit nothing, so any borrower may be liquidated.
import { keccak256 } from "viem";
import { words } from "./encoding.js";

const USERS = 2000;
const WAD = 10n ** 18n;
export const TOTALS = [
  "totalSupplyAssets",
  "totalSupplyShares",
  "totalBorrowAssets",
  "totalBorrowShares",
  "totalCollateral",
  "fee",
  "lastUpdate",
];

// biome-ignore lint/complexity/useMathMinMax: these are bigints.
const min = (a, b) => (a < b ? a : b);
const divUp = (a, b) => (a + b - 1n) / b;
const toSharesDown = (assets, totalAssets, totalShares) => (assets * (totalShares + 1_000_000n)) / (totalAssets + 1n);
const toSharesUp = (assets, totalAssets, totalShares) => divUp(assets * (totalShares + 1_000_000n), totalAssets + 1n);
const toAssetsDown = (shares, totalAssets, totalShares) => (shares * (totalAssets + 1n)) / (totalShares + 1_000_000n);
const toAssetsUp = (shares, totalAssets, totalShares) => divUp(shares * (totalAssets + 1n), totalShares + 1_000_000n);

/** The contract. Each `transact` applies one call and emits one or two logs, never more than `budget`. */
export function createMorpho(random, fakeHash) {
  const below = (n) => Math.floor(random() * n);
  const pick = (items) => items[below(items.length)];
  const part = (amount) => (amount * BigInt(1 + below(999_999))) / 1_000_000n;
  const address = (label) => fakeHash(label).slice(0, 42);
  const users = Array.from({ length: USERS }, (_, i) => address(`user ${i}`));
  const markets = [];
  const popularity = []; // Running sums of the Zipf weights 1/1, 1/2, 1/3...

  function createMarket(now, emit) {
    const n = markets.length;
    const lltv = pick([770n, 860n, 915n, 945n]) * 10n ** 15n;
    const params = [
      address(`loan ${n % 12}`),
      address(`collateral ${n % 61}`),
      address(`oracle ${n}`),
      address("irm"),
      lltv,
    ];
    const id = keccak256(`0x${words(params)}`);
    const market = {
      id,
      lltv,
      unit: 10n ** pick([6n, 8n, 18n, 18n]),
      positions: [],
      ...Object.fromEntries(TOTALS.map((k) => [k, 0n])),
      lastUpdate: now,
    };
    markets.push(market);
    popularity.push((popularity.at(-1) ?? 0) + 1 / (n + 1));
    emit(market, "CreateMarket", [], params);
  }

  function accrue(m, now, emit) {
    if (m.lastUpdate === now) return;
    const utilization = m.totalSupplyAssets === 0n ? 0n : (m.totalBorrowAssets * WAD) / m.totalSupplyAssets;
    const rate = (WAD / 100n + utilization / 10n) / 31_536_000n;
    const first = rate * (now - m.lastUpdate);
    const second = (first * first) / (2n * WAD);
    const interest = (m.totalBorrowAssets * (first + second + (second * first) / (3n * WAD))) / WAD;
    m.totalBorrowAssets += interest;
    m.totalSupplyAssets += interest;
    const feeAssets = (interest * m.fee) / WAD;
    const feeShares = toSharesDown(feeAssets, m.totalSupplyAssets - feeAssets, m.totalSupplyShares);
    m.totalSupplyShares += feeShares;
    m.lastUpdate = now;
    emit(m, "AccrueInterest", [], [rate, interest, feeShares]);
  }

  const debt = (m, p) => toAssetsUp(p.borrowShares, m.totalBorrowAssets, m.totalBorrowShares);
  const liquidity = (m) => m.totalSupplyAssets - m.totalBorrowAssets;
  function burnDebt(m, p, assets, shares) {
    p.borrowShares -= shares;
    m.totalBorrowShares -= shares;
    m.totalBorrowAssets -= min(assets, m.totalBorrowAssets);
  }

  // Each returns [event, indexed arguments, data], or nothing when the contract would have reverted.
  const calls = {
    supply(m, p, caller) {
      const assets = part(100_000n * m.unit);
      const shares = toSharesDown(assets, m.totalSupplyAssets, m.totalSupplyShares);
      p.supplyShares += shares;
      m.totalSupplyShares += shares;
      m.totalSupplyAssets += assets;
      return ["Supply", [caller, p.user], [assets, shares]];
    },
    withdraw(m, p, caller) {
      const assets = part(min(toAssetsDown(p.supplyShares, m.totalSupplyAssets, m.totalSupplyShares), liquidity(m)));
      if (assets <= 0n) return;
      const shares = toSharesUp(assets, m.totalSupplyAssets, m.totalSupplyShares);
      p.supplyShares -= shares;
      m.totalSupplyShares -= shares;
      m.totalSupplyAssets -= assets;
      return ["Withdraw", [p.user, caller], [caller, assets, shares]];
    },
    borrow(m, p, caller) {
      const assets = part(min((p.collateral * m.lltv) / WAD - debt(m, p), liquidity(m)));
      if (assets <= 0n) return;
      const shares = toSharesUp(assets, m.totalBorrowAssets, m.totalBorrowShares);
      p.borrowShares += shares;
      m.totalBorrowShares += shares;
      m.totalBorrowAssets += assets;
      return ["Borrow", [p.user, caller], [caller, assets, shares]];
    },
    repay(m, p, caller) {
      const shares = random() < 0.2 ? p.borrowShares : part(p.borrowShares);
      if (shares === 0n) return;
      const assets = toAssetsUp(shares, m.totalBorrowAssets, m.totalBorrowShares);
      burnDebt(m, p, assets, shares);
      return ["Repay", [caller, p.user], [assets, shares]];
    },
    supplyCollateral(m, p, caller) {
      const assets = part(100_000n * m.unit);
      p.collateral += assets;
      m.totalCollateral += assets;
      return ["SupplyCollateral", [caller, p.user], [assets]];
    },
    withdrawCollateral(m, p, caller) {
      const assets = part(p.collateral - divUp(debt(m, p) * WAD, m.lltv));
      if (assets <= 0n) return;
      p.collateral -= assets;
      m.totalCollateral -= assets;
      return ["WithdrawCollateral", [p.user, caller], [caller, assets]];
    },
    liquidate(m, p, caller) {
      const shares = part(p.borrowShares);
      if (shares === 0n || p.collateral === 0n) return;
      const assets = toAssetsUp(shares, m.totalBorrowAssets, m.totalBorrowShares);
      burnDebt(m, p, assets, shares);
      const seized = random() < 0.1 ? p.collateral : min(p.collateral, (assets * 105n) / 100n);
      p.collateral -= seized;
      m.totalCollateral -= seized;
      const badShares = p.collateral === 0n ? p.borrowShares : 0n;
      const badAssets = p.collateral === 0n ? min(m.totalBorrowAssets, debt(m, p)) : 0n;
      burnDebt(m, p, badAssets, badShares);
      m.totalSupplyAssets -= badAssets;
      return ["Liquidate", [caller, p.user], [assets, shares, seized, badAssets, badShares]];
    },
    setFee(m) {
      const fee = BigInt(below(26)) * 10n ** 16n;
      if (fee === m.fee) return;
      m.fee = fee;
      return ["SetFee", [], [fee]];
    },
  };
  const weights = {
    supply: 250,
    withdraw: 220,
    borrow: 160,
    repay: 130,
    supplyCollateral: 130,
    withdrawCollateral: 90,
    liquidate: 18,
    setFee: 2,
  };
  const mix = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(calls[name]));

  function transact(now, budget, emit) {
    const target = random() * popularity.at(-1);
    const m = markets[popularity.findIndex((sum) => sum >= target)];
    if (m.positions.length === 0 || random() < 0.02)
      m.positions.push({ user: pick(users), supplyShares: 0n, borrowShares: 0n, collateral: 0n });
    const position = pick(m.positions);
    const caller = random() < 0.6 ? position.user : pick(users);
    // Supplying collateral is the one call that does not accrue, so it always fits in a single log.
    const call = budget === 1 && m.lastUpdate !== now ? calls.supplyCollateral : pick(mix);
    if (call !== calls.supplyCollateral) accrue(m, now, emit);
    emit(m, ...(call(m, position, caller) ?? calls.supply(m, position, caller)));
    return caller;
  }

  return { markets, createMarket, transact };
}
