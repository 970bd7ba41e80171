import { pad } from "viem";
import { expect, test } from "vitest";
import { addressOf } from "../support/fold.js";
import { entry, foldPerps, from } from "./script.js";

const [AUTHORITY, KEEPERS, HOOK, ANN, BOB] = [0xa7, 0xee, 0x40, 1, 2].map(addressOf);
const contracts = [
  entry("kuru_protocol_authority", AUTHORITY, { settings: { operator: [BOB, ANN], admin: BOB } }),
  entry("kuru_keeper_authority", KEEPERS),
  entry("kuru_example_hook", HOOK, { startBlock: 2, settings: { accountId: 7 } }),
];
const role = (role, account, granted) => from(AUTHORITY, "RoleUpdated", { role, account, granted });
const keeper = (enabled) => from(KEEPERS, "KeeperUpdated", { keeper: ANN, enabled });

test("roles start as the manifest says, even if the authority is silent, and then follow events", async () => {
  const blocks = [[keeper(true)], [role(2, ANN, true)], [role(0, BOB, false), role(1, ANN, true)]];
  const { history } = await foldPerps(blocks, { contracts });
  expect(history("authority_roles", AUTHORITY)).toMatchObject([
    { block_num: 1, roles: ["admin", "operator", "operator"], holders: [BOB, ANN, BOB] },
    { block_num: 3, roles: ["guardian", "operator", "operator"], holders: [ANN, ANN, BOB] },
  ]);
});

test("a keeper's membership is replaced, and stays when disabled", async () => {
  const { history } = await foldPerps([[keeper(true)], [keeper(true)], [keeper(false)]], { contracts });
  expect(history("trigger_keeper", KEEPERS, ANN)).toMatchObject([{ enabled: true }, { enabled: false }]);
});

test("a hook has its immutables from its start, and its fields and slots from events", async () => {
  const slot = (config) => from(HOOK, "HookSlotUpdated", { slot: 4, config: pad(config) });
  const parameter = from(HOOK, "HookParameterUpdated", { parameter: 1, value: 0 });
  const { history } = await foldPerps([[keeper(true)], [slot("0x2a"), parameter], [slot("0x00")]], { contracts });
  expect(history("hook_setting", HOOK, "accountId")).toMatchObject([{ block_num: 2, value: "7", source: "manifest" }]);
  expect(history("hook_setting", HOOK, "parameter:1")).toMatchObject([{ value: "0", source: "event" }]);
  expect(history("hook_setting", HOOK, "slot:4")).toMatchObject([{ value: pad("0x2a") }, { deleted: true }]);
});

test.each([
  ["kuru_protocol_authority", undefined, "has no settings: give the roles that its constructor set"],
  ["kuru_protocol_authority", { admin: "me" }, 'has the setting "admin", with a holder that is no address'],
  ["kuru_example_hook", { "slot:1": 1 }, 'has the setting "slot:1", which is no name'],
  ["kuru_example_hook", { spread: [1] }, 'has the setting "spread", which is a list'],
])("%s with the settings %j is refused", async (protocol, settings, fault) => {
  await expect(foldPerps([[]], { contracts: [entry(protocol, HOOK, { settings })] })).rejects.toThrow(fault);
});
