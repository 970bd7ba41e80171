import { onTestFinished } from "vitest";
import { BigQueryFake } from "../support/bigquery-fake.js";

/** A fake that stops when the test ends, and the address of its dataset `p.d`. */
export async function startFake(options = {}, settings = {}) {
  const fake = await new BigQueryFake(settings).start();
  onTestFinished(() => fake.stop());
  return { fake, address: { target: "p/d", options: { ...fake.options, ...options } } };
}

/** Has `fault(perform)` stand in for the first `times` calls of a kind. */
export function failNext(fake, kind, fault, times = 1) {
  let left = times;
  fake.intercept = (call, perform) => (call.kind === kind && left-- > 0 ? fault(perform) : perform());
}

export const never = () => new Promise(() => {});

export function raise(error) {
  throw error;
}
