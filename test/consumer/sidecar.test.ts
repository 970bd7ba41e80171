import { once } from "node:events";
import { get } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Consumer, serve } from "../../src/consumer/index.js";
import { sidecarAddress } from "../../src/consumer/sidecar.js";
import { apply, head, MARKETS, NOW, undo } from "./messages.js";

async function sidecarOf(messages) {
  const consumer = await Consumer.open({ now: () => NOW + 10_000 });
  await consumer.receive(messages);
  const { url, close } = await serve(consumer, "0");
  onTestFinished(close);
  const ask = async (path, init = {}) => {
    const response = await fetch(url + path, init);
    return [response.status, await response.json()];
  };
  return { consumer, url, ask };
}

const [a, b] = [apply(1, "m:a", { fee: "1" }), apply(2, "m:b", { fee: "2" })];

test("only a current answer is a 200", async () => {
  const { ask } = await sidecarOf([a, b, head(2), undo(3, 4, b)]);
  expect(await ask(`/rows/1/${MARKETS}/m%3Aa`)).toEqual([200, { status: "current", row: a.row }]);
  expect(await ask(`/rows/1/${MARKETS}/m:b`)).toEqual([503, { status: "stale", reason: "undone" }]);
  expect(await ask(`/rows/1/${MARKETS}/m:a?max_age=5`)).toEqual([503, { status: "stale", reason: "behind" }]);
  expect(await ask(`/rows/1/${MARKETS}/m:c`)).toEqual([404, { status: "unknown" }]);
  expect(await ask(`/rows/2/${MARKETS}/m:a`)).toEqual([404, { status: "unknown" }]);
});

test("a view gives several keys at one block, and /readyz follows the stream", async () => {
  const { consumer, ask } = await sidecarOf([a, b]);
  const path = `/view/1?${MARKETS}=m:a&${MARKETS}=m:b`;
  expect([await ask(path), (await ask("/readyz"))[0]]).toEqual([[503, { status: "stale", reason: "no-head" }], 503]);
  await consumer.receive([head(2), apply(3, "m:a", { fee: "3" }, { commit_offset: 4 })]);
  expect(await ask(path)).toMatchObject([200, { block: { number: 2 }, answers: [{ row: a.row }, { row: b.row }] }]);
  expect([(await ask(`${path}&${MARKETS}=m:c`))[0], (await ask("/readyz"))[0]]).toEqual([404, 200]);
});

test("a mistaken request is refused, and never reads as an unknown key", async () => {
  const { ask, url } = await sidecarOf([a, head(1)]);
  const paths = [
    "/",
    "/view/1",
    "/rows/1/typo/m:a",
    `/rows/one/${MARKETS}/m:a`,
    `/rows/1/${MARKETS}/%zz`,
    `/rows/1/${MARKETS}/m:a?max_age=`,
  ];
  for (const path of paths) expect(await ask(path), path).toEqual([400, { error: expect.any(String) }]);
  expect((await ask("/readyz", { method: "POST" }))[0]).toBe(405);
  const [response] = await once(get(`${url}/readyz`, { headers: { host: "page.example" } }), "response");
  expect(response.resume().statusCode).toBe(403);
});

test("it listens on loopback only, and says when its port is taken", async () => {
  const { consumer, url } = await sidecarOf([]);
  expect(() => sidecarAddress("0.0.0.0:8081")).toThrow("give a loopback address");
  await expect(serve(consumer, new URL(url).host)).rejects.toThrow("choose another port");
});
