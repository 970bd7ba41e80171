// A contract that only announces others leaves no trace of a late startBlock: what it announced before is just absent.
// So it is watched under a second kind, which gets its logs from before that block too.
import { type Block, BlockrowsError, type ContractKind, type Discovery, type Event } from "../kit/index.js";

/** Watches the protocol's entries that have not started, as `earlyKind`, from this block on. */
export function watchUnstarted(
  protocol: string,
  earlyKind: ContractKind,
  block: Pick<Block<unknown>, "number" | "contracts">,
  discovery: Pick<Discovery, "watch">,
): void {
  for (const entry of block.contracts) {
    if (entry.protocol === protocol && block.number < entry.startBlock) {
      discovery.watch(earlyKind, entry.address, entry);
    }
  }
}

/** For an event of an early kind. From the startBlock on, it only repeats an event of the listed kind. */
export function refuseIfBeforeStart({ root }: Event, block: number, deed: string): void {
  if (block >= root.startBlock) return;
  throw new BlockrowsError(
    `${root.protocol} ${root.address} ${deed} before its startBlock, ${root.startBlock}: set that at or before its deployment.`,
  );
}
