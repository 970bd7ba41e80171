import type { EventEmitter } from "node:events";
import type { Command, Option } from "commander";

/** Gives every flag a variable, which counts where the flag is absent. */
export function addEnvironment(command: Command): Command {
  for (const option of command.options) {
    const variable = `BLOCKROWS_${option.name().replaceAll("-", "_").toUpperCase()}`;
    option.env(variable);
    command.on(`optionEnv:${option.name()}`, () => {
      for (const value of valuesOf(option, process.env[variable]?.trim() ?? ""))
        (command as unknown as EventEmitter).emit(`option:${option.name()}`, value);
    });
  }
  return command;
}

/** A list is split at white space, but headers, which hold spaces, at line ends. */
function valuesOf(option: Option, text: string): (string | undefined)[] {
  if (text === "") return [];
  if (option.isBoolean()) return /^(0|false|no|off)$/i.test(text) ? [] : [undefined];
  return option.variadic ? text.split(option.name().endsWith("header") ? /\s*\n\s*/ : /\s+/) : [text];
}
