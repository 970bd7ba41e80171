import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** Where this process writes the file until it is whole. What killed processes left there before is removed. */
export function claimPartialFile(path: string): string {
  try {
    removeLeftovers(dirname(path), basename(path));
  } catch {
    // What cannot be listed or removed, such as another user's file, is in nobody's way.
  }
  return `${path}.${process.pid}.partial`;
}

function removeLeftovers(folder: string, file: string): void {
  for (const name of readdirSync(folder)) {
    const [, owner, pid] = /^(.*)\.(\d{1,9})\.partial$/s.exec(name) ?? [];
    if (owner === file && hasEnded(Number(pid))) rmSync(join(folder, name), { force: true });
  }
}

function hasEnded(pid: number): boolean {
  try {
    // Signal 0 only asks.
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
