import { keccak256, toBytes } from "viem";

const SIGNATURES = [
  "CreateMarket(bytes32,(address,address,address,address,uint256))",
  "AccrueInterest(bytes32,uint256,uint256,uint256)",
  "Supply(bytes32,address,address,uint256,uint256)",
  "Withdraw(bytes32,address,address,address,uint256,uint256)",
  "Borrow(bytes32,address,address,address,uint256,uint256)",
  "Repay(bytes32,address,address,uint256,uint256)",
  "SupplyCollateral(bytes32,address,address,uint256)",
  "WithdrawCollateral(bytes32,address,address,address,uint256)",
  "Liquidate(bytes32,address,address,uint256,uint256,uint256,uint256,uint256)",
  "SetFee(bytes32,uint256)",
];

export const quantity = (n) => `0x${n.toString(16)}`;
export const word = (value) => (typeof value === "string" ? value.slice(2) : value.toString(16)).padStart(64, "0");
export const words = (values) => values.map(word).join("");
export const TOPIC0 = Object.fromEntries(SIGNATURES.map((text) => [text.split("(")[0], keccak256(toBytes(text))]));

const bloomBits = new Map();

export function addToBloom(bloom, hex) {
  if (!bloomBits.has(hex)) {
    const digest = Buffer.from(keccak256(hex, "bytes"));
    bloomBits.set(
      hex,
      [0, 2, 4].map((i) => digest.readUInt16BE(i) & 2047),
    );
  }
  for (const bit of bloomBits.get(hex)) bloom[255 - (bit >> 3)] |= 1 << (bit & 7);
}
