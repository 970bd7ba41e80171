import type { Command, Option } from "commander";

const variableOf = (option: Option) => `BLOCKROWS_${option.name().replaceAll("-", "_").toUpperCase()}`;

/** Gives every flag a variable. A list's items are split at white space, or at line ends where an item may hold spaces. */
export function addEnvironment(command: Command): Command {
  for (const option of command.options) {
    const value = process.env[variableOf(option)]?.trim();
    if (value === "" || (option.isBoolean() && /^(0|false|no|off)$/i.test(value ?? "")))
      delete process.env[variableOf(option)];
    option.env(variableOf(option));
  }
  return command.hook("preAction", () => {
    for (const option of command.options.filter(({ variadic, parseArg }) => variadic && !parseArg)) {
      const key = option.attributeName();
      if (command.getOptionValueSource(key) !== "env") continue;
      const items = process.env[variableOf(option)]?.trim().split(option.flags.includes("header") ? /\s*\n\s*/ : /\s+/);
      command.setOptionValueWithSource(key, items, "env");
    }
  });
}
