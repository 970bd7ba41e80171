/** The `POOL_REVISION()` with which each version starts. The pool is a proxy, so one replay crosses them all. */
export const V3_0 = 1;
export const V3_1 = 4;
export const V3_2 = 5;
export const V3_3 = 7;
export const V3_4 = 8;
export const V3_5 = 9;
export const V3_6 = 10;
export const V3_7 = 11;

/** Whether the fold knows this revision's arithmetic. */
export function isKnownRevision(revision: number): boolean {
  return revision >= V3_0 && revision <= V3_7;
}
