// The messages of the engine's `rpc.eth_call`.
import type { Answer, Call } from "../modules/kit/reading.js";
import { bytesTag, Reader, readFields, readMessage, Writer } from "../rows/wire.js";
import type { Hex } from "./record.js";

export function encodeCalls(calls: readonly Call[], hex: Hex): Uint8Array {
  const writer = Writer.create();
  for (const { to, data } of calls) {
    writer.uint32(bytesTag(1)).fork();
    writer.uint32(bytesTag(1)).bytes(hex.decode(to)).uint32(bytesTag(2)).bytes(hex.decode(data)).ldelim();
  }
  return writer.finish();
}

export function decodeAnswers(bytes: Uint8Array, hex: Hex): Answer[] {
  const reader = Reader.create(bytes);
  const answers: Answer[] = [];
  readFields(reader, reader.len, (field) => field === 1 && answers.push(readAnswer(reader, hex)));
  return answers;
}

function readAnswer(reader: Reader, hex: Hex): Answer {
  let raw = "0x";
  let failed = false;
  readMessage(reader, (field) => {
    if (field === 1) raw = hex.encode(reader.bytes());
    else if (field === 2) failed = reader.bool();
    return field <= 2;
  });
  return failed ? null : raw;
}
