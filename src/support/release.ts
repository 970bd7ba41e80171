/**
 * Empties a large list that has been used, and gives its length. A settled promise or a paused generator that has
 * grown old still points at it, so the collector would otherwise copy all that it holds, twice, before finding it dead.
 */
export function release(list: unknown[]): number {
  const { length } = list;
  list.length = 0;
  return length;
}
