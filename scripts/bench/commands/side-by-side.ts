// Makes a large input of a small recording: many copies of its deployment on one chain, each at addresses of its own.

/** A copy's address is the original's, with the copy's number in place of its last digits. */
const OWN_DIGITS = 4;

const stemOf = (address: string) => address.slice(2, -OWN_DIGITS);
const hex = (value: number) => `0x${value.toString(16)}`;

export function sideBySide({ blocks, manifest, answer }, count: number) {
  const addresses = blocks.flatMap(({ logs, calls = [] }) => [
    ...logs.map(({ address }) => address),
    ...calls.map(({ to }) => to.toLowerCase()),
  ]);
  // An address such as zero would match the padding of any number.
  const originals = new Map<string, string>(
    addresses.filter((address) => !address.startsWith("0x0000")).map((address) => [stemOf(address), address.slice(2)]),
  );
  const anyAddress = new RegExp(`(${[...originals.keys()].join("|")}).{${OWN_DIGITS}}`, "g");
  const moved = (text: string, copy: string) => text.replace(anyAddress, `$1${copy}`);
  const restored = (text: string) => text.replace(anyAddress, (_, stem) => originals.get(stem));
  const copies = Array.from({ length: count }, (_, i) => `${i}`.padStart(OWN_DIGITS, "0"));

  const contractsOf = (copy: string) =>
    manifest.contracts.map((contract) => ({
      ...contract,
      address: moved(contract.address, copy),
      ...(contract.protocol.startsWith("aave_v3") && { market: `copy_${copy}` }),
    }));
  const logsOf = (logs) =>
    copies
      .flatMap((copy, i) =>
        logs.map((log) => ({
          ...log,
          address: moved(log.address, copy),
          topics: log.topics.map((topic) => moved(topic, copy)),
          data: moved(log.data, copy),
          transactionHash: log.transactionHash.slice(0, -OWN_DIGITS) + copy,
          transactionIndex: hex(i * (Number(logs.at(-1).transactionIndex) + 1) + Number(log.transactionIndex)),
        })),
      )
      .map((log, index) => ({ ...log, logIndex: hex(index) }));

  return {
    manifest: { ...manifest, contracts: copies.flatMap(contractsOf) },
    blocks: blocks.map((block) => ({ ...block, logs: logsOf(block.logs) })),
    answer(to: string, data: string, block: number) {
      const result = answer(restored(to), restored(data), block);
      return result && moved(result, to.slice(-OWN_DIGITS));
    },
  };
}
