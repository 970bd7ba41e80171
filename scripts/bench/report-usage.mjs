// Loaded into a timed process. It writes its CPU time and peak memory to descriptor 3 as it exits. It needs Linux.
import { readFileSync, writeSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("exit", () => {
    const { user, system } = process.cpuUsage();
    // The peak that resourceUsage gives includes the parent's memory at the fork.
    const kib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]);
    writeSync(3, JSON.stringify({ cpuSeconds: (user + system) / 1e6, mib: kib / 1024 }));
  });
}
