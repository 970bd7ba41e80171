import { validateHeaderName, validateHeaderValue } from "node:http";
import { isIP } from "node:net";
import { unescape as decode } from "node:querystring";
import { BlockrowsError } from "../../support/errors.js";
import { printable } from "../../support/printable.js";

const MAX_QUOTE_LENGTH = 240;
const MIN_SECRET_LENGTH = 4;

export function parseUrl(text: string, position: number): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
    throw new BlockrowsError(
      `RPC endpoint ${position} is not a URL: start it with http://, https://, ws:// or wss://.`,
    );
  }
  url.hash = "";
  return url;
}

export function checkHeaders(headers: Readonly<Record<string, string>>): void {
  try {
    for (const [name, value] of Object.entries(headers)) {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    }
  } catch {
    throw new BlockrowsError(
      'An RPC header has a character that HTTP forbids: write it as "Name: value", on one line.',
    );
  }
}

/** Names an endpoint by its position and domain. A key can be anywhere else in a URL, a subdomain included. */
export function labelOf(url: URL, position: number): string {
  const domain = isIP(url.hostname) ? url.hostname : url.hostname.split(".").slice(-2).join(".");
  return `RPC endpoint ${position} (${domain}${url.port && `:${url.port}`})`;
}

/** Makes a provider's words safe to show: they may echo the request's keys. */
export function quoter(url: URL, headers: Readonly<Record<string, string>>): (text: string) => string {
  const parts = [
    url.username,
    url.password,
    Buffer.from(decode(`${url.username}:${url.password}`)).toString("base64"),
    ...url.hostname.split(".").slice(0, -2),
    ...url.pathname.split("/"),
    ...url.search.split(/[?&]/).map((pair) => pair.slice(pair.indexOf("=") + 1)),
    ...Object.values(headers).flatMap((value) => value.split(" ")),
  ];
  const secrets = [...parts, ...parts.map((part) => decode(part))]
    .filter((part) => part.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
  return (text) =>
    printable(secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text).slice(0, MAX_QUOTE_LENGTH));
}
