import type { FailureKind } from "./failure.js";

const COUNT = String.raw`(\d[\d,]*k?)\b`;

/**
 * What providers mean by their errors; the first match wins. Codes are shared between meanings, so words decide.
 * A group captures the limit. A miss costs only time, since any repeated failure also leads to a smaller request.
 */
const REFUSALS: readonly (readonly [FailureKind, RegExp])[] = [
  // First, since a contract chooses the words that follow.
  ["reverted", /execution reverted|^(vm execution error\W+|vm exception while processing transaction: )?revert/],
  ["reverted", /^(evm ?error:? ?|vm execution error\W+)?(invalid ?(fe)?(opcode|jump)|bad instruction|out ?of ?gas)/],
  ["reverted", /^(evm ?error:? ?)?(revert|stack ?(underflow|overflow|limit)|opcodenotfound|return data out of bounds)/],
  ["too_many_addresses", /(too many|max(imum)?( number of)?) (addresses|filter values)|address(es)? (count|limit)/],
  ["too_many_results", /more than [\d,]+ (results|logs)|max results|logs matched|too many (logs|results)/],
  ["too_many_results", /response (size|(is )?too (big|large)|exceeds)|query timeout|(to|most) [\d,]+k? (results|logs)/],
  ["too_many_calls", /batch/],
  [
    "rate_limit",
    /rate.?limit|too many requests|(request|compute unit|call|credit)s? (per|\/) ?sec|request (rate|count)/,
  ],
  ["rate_limit", /throughput|quota|capacity|request limit|per (second|minute)/],
  ["missing_state", /missing trie node|historical state|state\b.*\b(pruned|not available|unavailable)|archive/],
  ["missing_state", /block requested not found|pruned/],
  ["missing_block", /(header|block|hash)\b.*\bnot found|unknown block|block is out of range|invalid block height/],
  ["missing_block", /beyond (the )?current head|not currently canonical|after last accepted/],
  ["too_many_blocks", new RegExp(`(?:limited to|up to) an? ${COUNT}(?: blocks?)? range`)],
  ["too_many_blocks", new RegExp(`(?:max(?:imum)? (?:block )?range:?|limited to|at most|ranges over) ${COUNT}`)],
  ["too_many_blocks", new RegExp(`(?=.*(?:range|blocks)).*\\bmax(?:imum)?\\b[a-z ]* (?:is|to) ${COUNT}`)],
  ["too_many_blocks", /range (is )?(too|limit)|too many blocks/],
  ["invalid_params", /invalid (argument|param|type)|cannot unmarshal/],
];

const BY_CODE: Readonly<Record<number, FailureKind>> = { 429: "rate_limit", [-32602]: "invalid_params" };
const REVERT_CODE = 3;

export function classify(code: unknown, text: string): { kind: FailureKind; limit?: number } {
  if (code === REVERT_CODE && /revert|^$/i.test(text)) return { kind: "reverted" };
  const words = text.toLowerCase();
  for (const [kind, pattern] of REFUSALS) {
    const match = pattern.exec(words);
    if (!match) continue;
    const count = kind === "too_many_blocks" ? /^\d.*/.exec(match[1] ?? "")?.[0] : undefined;
    return count ? { kind, limit: Number(count.replaceAll(",", "").replace("k", "000")) } : { kind };
  }
  return { kind: BY_CODE[Number(code)] ?? "refused" };
}
