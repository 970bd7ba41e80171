export interface Scales {
  readonly pricePrecision: number;
  readonly sizePrecision: bigint;
  /** Quote atoms in one quote token. */
  readonly quoteScale: bigint;
}

/** In quote atoms. The book rounds down twice, and the first time can cost a whole price unit. */
export function quoteNotional(price: number, size: bigint, scales: Scales): bigint {
  return (((BigInt(price) * size) / scales.sizePrecision) * scales.quoteScale) / BigInt(scales.pricePrecision);
}
