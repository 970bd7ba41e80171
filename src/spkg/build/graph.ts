// The package's modules, and what each reads.
import {
  Module,
  Module_Input,
  Module_Input_Store_Mode,
  Module_KindStore_UpdatePolicy as Policy,
} from "@substreams/core/proto";
import { levelCount } from "../../extract/stage.js";
import type { Project } from "../../manifest/project.js";
import { DATABASE_CHANGES } from "../../rows/database-changes.js";
import { BLOCK_RECORD } from "../record.js";
import type { Layout, Task } from "../task.js";
import { entryPoint } from "./glue.js";

const BLOCK = new Module_Input({ input: { case: "source", value: { type: "sf.ethereum.type.v2.Block" } } });

type Output = { readonly message: string } | { readonly updatePolicy: Policy; readonly valueType: string };

function inputFrom({ name, kind }: Module): Module_Input {
  return new Module_Input({
    input:
      kind.case === "kindMap"
        ? { case: "map", value: { moduleName: name } }
        : { case: "store", value: { moduleName: name, mode: Module_Input_Store_Mode.GET } },
  });
}

/** The engine passes a store as its number, and any other input as a pointer and a length. */
function argumentCount(inputs: readonly Module_Input[]): number {
  return inputs.reduce((sum, { input }) => sum + (input.case === "store" ? 1 : 2), 0);
}

export function moduleGraph(project: Project, layout: Layout): Module[] {
  const modules: Module[] = [];
  const add = (name: string, task: Task, output: Output, reads: readonly Module[]) => {
    const inputs = [
      new Module_Input({ input: { case: "params", value: { value: JSON.stringify(task) } } }),
      ...(task.role === "extract" ? [BLOCK] : []),
      ...reads.map(inputFrom),
    ];
    const type = "message" in output ? `proto:${output.message}` : undefined;
    const module = new Module({
      name,
      kind:
        "message" in output ? { case: "kindMap", value: { outputType: type } } : { case: "kindStore", value: output },
      output: type ? { type } : undefined,
      inputs,
      binaryEntrypoint: entryPoint(argumentCount(inputs)),
      initialBlock: BigInt(project.deploymentBlock),
    });
    modules.push(module);
    return module;
  };

  const record = { message: BLOCK_RECORD };
  const levels: Module[] = [];
  const facts: Module[] = [];
  for (let level = 1; level <= levelCount(project); level++) {
    const found = add(`map_level_${level}`, { role: "extract", level }, record, [...levels, ...facts]);
    const appended = { updatePolicy: Policy.APPEND, valueType: "string" };
    levels.push(found);
    facts.push(add(`store_facts_${level}`, { role: "facts" }, appended, [found]));
  }
  const events = add("map_events", { role: "extract", level: levels.length + 1 }, record, [...levels, ...facts]);

  const values = { updatePolicy: Policy.SET, valueType: "bytes" };
  const stores = [add("store_count", { role: "count" }, { updatePolicy: Policy.ADD, valueType: "int64" }, [events])];
  const eraEnds = add("map_era_ends", { role: "era", layout }, record, [events, ...stores]);
  stores.push(add("store_journal", { role: "journal", layout }, values, [events, ...stores]));
  for (let tier = 0; tier < layout.eras + layout.periods.length; tier++) {
    const trigger = tier < layout.eras ? eraEnds : events;
    stores.push(add(`store_tier_${tier}`, { role: "tier", layout, tier }, values, [trigger, ...stores]));
  }
  add("db_out", { role: "rows", layout }, { message: DATABASE_CHANGES }, [events, ...stores]);
  return modules;
}
