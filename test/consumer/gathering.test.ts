import { expect, test, vi } from "vitest";
import { gathering } from "../../src/consumer/gathering.js";

test("batches of one turn are handled as one, and share its outcome with no later batch", async () => {
  const handle = vi.fn().mockRejectedValueOnce(new Error("The disk is full.")).mockResolvedValue(undefined);
  const receive = gathering(handle);
  const outcomes = await Promise.allSettled([receive([1, 2]), receive([3])]);
  await receive([4]);
  expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect(handle.mock.calls).toEqual([[[1, 2, 3]], [[4]]]);
});

test("a batch that comes while others are being handled waits for a handling of its own", async () => {
  const finishers = [];
  const receive = gathering(() => new Promise((finish) => finishers.push(finish)));
  const first = receive([1]);
  await vi.waitUntil(() => finishers.length === 1);
  const secondEnded = vi.fn();
  const second = receive([2]).then(secondEnded);
  finishers[0]();
  await first;
  await vi.waitUntil(() => finishers.length === 2);
  expect(secondEnded).not.toHaveBeenCalled();
  finishers[1]();
  await second;
});
