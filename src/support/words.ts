// Figures as people read them, in terminals and on the page.

export const count = (value: number | bigint | string) =>
  String(typeof value === "number" ? Math.round(value) : value).replace(/\B(?=(\d{3})+$)/g, ",");

export function duration(seconds: number): string {
  const [days, hours] = [Math.floor(seconds / 86_400), Math.floor(seconds / 3600) % 24];
  const minutes = Math.floor(seconds / 60) % 60;
  if (days > 0) return `${count(days)}d ${hours}h`;
  if (hours > 0) return `${hours}h ${minutes}m`;
  return minutes > 0 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.ceil(seconds)}s`;
}

export const gibibytes = (bytes: number) => `${(bytes / 2 ** 30).toFixed(1)} GiB`;

/** Cuts the middle out of each address and hash. */
export const shortHex = (text: string) => text.replace(/(0x[\da-f]{6})[\da-f]{30,}([\da-f]{4})/g, "$1…$2");
