// WebAssembly that joins QuickJS to the engine: the entry points, and the functions of the guest's `host`.
import type { Host } from "../guest/host.js";

/** The engine allows a module 30 inputs, and passes each in one or two arguments. */
const MAX_ARGUMENTS = 60;

// The stack grows down to address 0, and QuickJS is held to its upper half. Its far end serves as scratch space.
export const MAIN_HANDLE = 1024;
const LENGTH = 1028;
const RESULT = 1032;
const ARGUMENTS = 1040;

const i32 = (value: number) => `(i32.const ${value})`;
const load = (address: number) => `(i32.load ${i32(address)})`;
const params = (count: number) => `(param${" i32".repeat(count)})`;

const handle = (n: number) => `(i32.load offset=${4 * n} (local.get $argv))`;
const number = (n: number) => `(i32.trunc_f64_u (call $qjs_get_float64 ${handle(n)}))`;
/** Each gives a pointer and a length. A text's copy is freed when the function returns. */
const bytes = (n: number) => `(call $qjs_get_bytes ${handle(n)} ${i32(LENGTH)} ${i32(RESULT)}) ${load(LENGTH)}`;
const text = (n: number) =>
  `(local.tee $text${n} (call $qjs_get_string_len ${handle(n)} ${i32(LENGTH)})) ${load(LENGTH)}`;

type Constructor = "qjs_new_string" | "qjs_new_uint8_array";
const give = (make: Constructor, buffer: string) => `(local.set $result (call $${make} ${buffer}))`;
/** For a buffer that the engine allocated and described at RESULT. */
const take = (make: Constructor) => `${give(make, `${load(RESULT)} ${load(RESULT + 4)}`)} (call $free ${load(RESULT)})`;
const get = (make: Constructor) => `(if (call $get_last ${number(0)} ${text(1)} ${i32(RESULT)}) (then ${take(make)}))`;
const argument = (offset: number) => `(i32.load offset=${ARGUMENTS + offset} (i32.shl ${number(0)} ${i32(3)}))`;
const ORDINAL = "(i64.const 0)";

const HOST: Record<keyof Host, string> = {
  input: give("qjs_new_uint8_array", `${argument(0)} ${argument(4)}`),
  params: give("qjs_new_string", `${load(ARGUMENTS)} ${load(ARGUMENTS + 4)}`),
  utf8: give("qjs_new_uint8_array", text(0)),
  output: `(call $output ${bytes(0)})`,
  skipEmptyOutput: "(call $skip_empty_output)",
  panic: `(call $register_panic ${text(0)} ${i32(0).repeat(4)}) (unreachable)`,
  getBytes: get("qjs_new_uint8_array"),
  getText: get("qjs_new_string"),
  setBytes: `(call $set ${ORDINAL} ${text(0)} ${bytes(1)})`,
  setText: `(call $set ${ORDINAL} ${text(0)} ${text(1)})`,
  append: `(call $append ${ORDINAL} ${text(0)} ${text(1)})`,
  add: `(call $add_int64 ${ORDINAL} ${text(0)} (i64.extend_i32_u ${number(1)}))`,
  deletePrefix: `(call $delete_prefix ${ORDINAL} ${text(0)})`,
  ethCall: `(call $eth_call ${bytes(0)} ${i32(RESULT)}) ${take("qjs_new_uint8_array")}`,
};

/** QuickJS tells its host only the name of the function that is called, so each is named by one letter. */
export const HOST_FUNCTIONS = Object.entries(HOST).map(([name, body], i) => ({
  name,
  body,
  letter: String.fromCharCode(65 + i),
}));

const RETURNS = "(result i32)";
const WRITE = "(param i64 i32 i32 i32 i32)";

const IMPORTS = {
  env: { output: params(2), skip_empty_output: "", register_panic: params(6) },
  state: {
    get_last: params(4) + RETURNS,
    set: WRITE,
    append: WRITE,
    add_int64: "(param i64 i32 i32 i64)",
    delete_prefix: "(param i64 i32 i32)",
  },
  rpc: { eth_call: params(3) },
  qjs: {
    malloc: params(1) + RETURNS,
    free: params(1),
    qjs_call: params(4) + RETURNS,
    qjs_is_exception: params(1) + RETURNS,
    qjs_get_undefined: RETURNS,
    qjs_get_float64: "(param i32) (result f64)",
    qjs_get_bytes: params(3) + RETURNS,
    qjs_get_string_len: params(2) + RETURNS,
    qjs_free_cstring: params(1),
    qjs_new_string: params(2) + RETURNS,
    qjs_new_uint8_array: params(2) + RETURNS,
  },
};

export function entryPoint(argumentCount: number): string {
  return `run_${argumentCount}`;
}

const ARITIES = Array.from({ length: MAX_ARGUMENTS - 1 }, (_, i) => i + 2);

export const ENGINE_EXPORTS = ["memory", "alloc", "dealloc", ...ARITIES.map(entryPoint)];

function entryFunction(arity: number): string {
  const saves = Array.from({ length: arity }, (_, i) => `(i32.store ${i32(ARGUMENTS + 4 * i)} (local.get ${i}))`);
  return `(func (export "${entryPoint(arity)}") ${params(arity)} ${saves.join(" ")} (call $main))`;
}

const freeText = (n: number) => `(if (local.get $text${n}) (then (call $qjs_free_cstring (local.get $text${n}))))`;

/** Stands in for the module `env` of QuickJS. */
export const GLUE = `(module
  (import "qjs" "memory" (memory 1))
  ${Object.entries(IMPORTS)
    .flatMap(([module, functions]) =>
      Object.entries(functions).map(([name, type]) => `(import "${module}" "${name}" (func $${name} ${type}))`),
    )
    .join("\n")}
  (func (export "alloc") (param i32) ${RETURNS} (call $malloc (local.get 0)))
  (func (export "dealloc") (param i32 i32) (call $free (local.get 0)))
  (func $main
    (if (call $qjs_is_exception (call $qjs_call ${load(MAIN_HANDLE)} (call $qjs_get_undefined) ${i32(0)} ${i32(0)}))
      (then (unreachable))))
  ${ARITIES.map(entryFunction).join("\n")}
  (func (export "host_call") (param $name i32) ${params(3)} (param $argv i32) ${RETURNS}
    (local $result i32) (local $text0 i32) (local $text1 i32)
    ${HOST_FUNCTIONS.map(
      ({ letter, body }) => `(if (i32.eq (i32.load8_u (local.get $name)) ${i32(letter.charCodeAt(0))}) (then ${body}))`,
    ).join("\n")}
    ${freeText(0)} ${freeText(1)}
    (if ${RETURNS} (local.get $result) (then (local.get $result)) (else (call $qjs_get_undefined))))
  (func (export "host_get_timezone_offset") ${params(2)} ${RETURNS} ${i32(0)})
  (func (export "host_interrupt") ${RETURNS} ${i32(0)})
  (func (export "host_promise_rejection") ${params(3)})
  (func (export "host_module_normalize") ${params(2)} ${RETURNS} (unreachable))
  (func (export "host_module_load") ${params(2)} ${RETURNS} (unreachable)))`;

const BAD_DESCRIPTOR = `${RETURNS} ${i32(8)}`;

/** The engine gives no WASI. Here time stands at 0, nothing is random and no file is open. */
export const WASI = `(module
  (import "qjs" "memory" (memory 1))
  (func (export "clock_time_get") (param i32 i64 i32) ${RETURNS} (i64.store (local.get 2) (i64.const 0)) ${i32(0)})
  (func (export "random_get") ${params(2)} ${RETURNS} ${i32(0)})
  (func (export "fd_close") ${params(1)} ${BAD_DESCRIPTOR})
  (func (export "fd_fdstat_get") ${params(2)} ${BAD_DESCRIPTOR})
  (func (export "fd_seek") (param i32 i64 i32 i32) ${BAD_DESCRIPTOR})
  (func (export "fd_write") ${params(4)} ${BAD_DESCRIPTOR}))`;
