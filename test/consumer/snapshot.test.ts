import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GapMender } from "../../src/consumer/gap-mender.js";
import { Consumer, readSnapshots } from "../../src/consumer/index.js";
import { scratchFolder } from "../support/cli.js";
import { apply, feeOf, head, snapshotText } from "./messages.js";

const rows = [apply(1, "a", { fee: "1" }), apply(2, "b", { fee: "2" })];
const text = snapshotText(head(2), rows);

test("a snapshot that is cut off anywhere is refused", async () => {
  const path = join(scratchFolder(), "snapshot.jsonl");
  const lineEnds = [...text.matchAll(/\n/g)].flatMap(({ index }) => [index - 1, index, index + 1, index + 9]);
  for (const length of [0, ...lineEnds.filter((end) => end < text.length - 1)]) {
    writeFileSync(path, text.slice(0, length));
    await expect(readSnapshots(path)).rejects.toThrow(/Cannot use the snapshot .*(cut off|not whole JSON|empty)/);
  }
  writeFileSync(path, text + text.split("\n")[1]);
  await expect(readSnapshots(path)).rejects.toThrow("line 4: it is out of place");
  await expect(readSnapshots(`${path}.missing`)).rejects.toThrow(/Cannot use the snapshot .*ENOENT/);
});

test("a snapshot is read from a URL once its server has room, and no error shows its secrets", async () => {
  let refusals = 2;
  const server = createServer(({ url }, response) => {
    if (refusals-- > 0) response.writeHead(503, { "retry-after": "5" }).end();
    else if (url === "/whole") response.end(text + snapshotText(head(0, { stream_id: "s2" }), []));
    else if (url.startsWith("/cut")) response.write(text.slice(0, 300), () => response.destroy());
    else response.writeHead(403).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  expect((await readSnapshots(`http://${host}/whole`)).map((one) => one.rows.length)).toEqual([2, 0]);
  for (const url of [`http://${host}/cut?sig=SECRET`, `http://${host}/x?sig=SECRET`, `http://u:SECRET@${host}/whole`]) {
    const { message } = await readSnapshots(url).catch((error) => error);
    expect(message).toMatch(/^Cannot use the snapshot/);
    expect(message).not.toContain("SECRET");
  }
});

test("of a snapshot's streams, only those that the subscription carries are taken", async () => {
  const consumer = await Consumer.open();
  const ofAnotherSink = { ...head(9, { stream_id: "s2" }), rows: [] };
  const mender = new GapMender(consumer, [{ ...head(2), rows }, ofAnotherSink], async () => []);
  await mender.mend();
  expect(consumer.streams()).toEqual([]);
  await consumer.receive([apply(3, "b", { fee: "3" })]);
  await mender.mend();
  expect([feeOf(consumer, "a"), feeOf(consumer, "b")]).toEqual(["1", "3"]);
});

test("the snapshot is read again, ever less often, while an offset stays missing", async () => {
  const consumer = await Consumer.open();
  await consumer.receive([head(2)]);
  const reads = [];
  let seconds = 0;
  const read = async () => (reads.push(seconds) < 3 ? [] : [{ ...head(2), rows }]);
  const mender = new GapMender(consumer, [], read, () => seconds * 1000);
  for (; seconds < 1000; seconds++) await mender.mend();
  expect([reads, feeOf(consumer, "a")]).toEqual([[15, 46, 107], "1"]);
});
