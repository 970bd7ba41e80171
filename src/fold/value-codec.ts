// Fold state as text: JSON, with each bigint written as {"$":"123"}. It is part of the state directory's format.

export function encodeValue(value: unknown): string {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? { $: item.toString() } : item));
}

export function decodeValue(text: string): unknown {
  return JSON.parse(text, (_, item) => (typeof item?.$ === "string" ? BigInt(item.$) : item));
}
