// The engine makes a fresh instance for every call. Starting from a snapshot spares each the loading of the script.
import { Reader } from "../../rows/wire.js";
import { encode, moduleOf, SECTION, type Section, sectionsOf, vector } from "../wasm.js";
import { ENGINE_EXPORTS, HOST_FUNCTIONS, MAIN_HANDLE } from "./glue.js";

const STACK_BYTES = 512 * 1024;
const PAGE_BYTES = 65_536;
/** Memory is saved in pieces of this size, and those that are all zero are left out. */
const PIECE_BYTES = 1024;
const DATA_COUNT_SECTION = 12;

type Handle = number;

/** The exports of quickjs-wasi are internal, so its version is pinned. */
interface QuickJs {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly __stack_pointer: { readonly value: number };
  _initialize(): void;
  malloc(size: number): number;
  free(pointer: number): void;
  qjs_init(): void;
  qjs_set_max_stack_size(size: number): void;
  qjs_run_gc(): void;
  qjs_get_global(): Handle;
  qjs_new_object(): Handle;
  qjs_new_host_function(name: number, length: number, arity: number): Handle;
  qjs_get_prop_string(object: Handle, name: number): Handle;
  qjs_set_prop_string(object: Handle, name: number, value: Handle): void;
  qjs_eval(source: number, length: number, file: number, flags: number): Handle;
  qjs_is_exception(value: Handle): number;
  qjs_get_exception(): Handle;
  qjs_get_string(value: Handle): number;
}

/** Node's types leave WebAssembly to those of the browser. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: QuickJs };
};

export function snapshot(runtime: Uint8Array, script: string): Uint8Array {
  const memory = load(runtime, script);
  return moduleOf(
    sectionsOf(runtime).flatMap(([id, content]): Section[] => {
      if (id === SECTION.memory) return [[id, vector([[0, memory.length / PAGE_BYTES]])]];
      if (id === SECTION.export) return [[id, engineExports(content)]];
      if (id === SECTION.data) return [[id, dataSegments(memory)]];
      return id === SECTION.custom || id === DATA_COUNT_SECTION ? [] : [[id, content]];
    }),
  );
}

/** Runs the script, which must set `main`, and gives the memory that it leaves. */
function load(runtime: Uint8Array, script: string): Buffer {
  const absent = () => {
    throw new Error("The script called the engine while it was loading.");
  };
  const engine = new Proxy({}, { get: () => new Proxy({}, { get: () => absent }) });
  const qjs = new WebAssembly.Instance(new WebAssembly.Module(runtime), engine).exports;
  const memory = () => Buffer.from(qjs.memory.buffer);
  const put = (text: string) => {
    const pointer = qjs.malloc(Buffer.byteLength(text) + 1);
    memory().write(`${text}\0`, pointer);
    return pointer;
  };

  qjs._initialize();
  qjs.qjs_init();
  qjs.qjs_set_max_stack_size(STACK_BYTES);
  const [global, host] = [qjs.qjs_get_global(), qjs.qjs_new_object()];
  for (const { name, letter } of HOST_FUNCTIONS) {
    qjs.qjs_set_prop_string(host, put(name), qjs.qjs_new_host_function(put(letter), 1, 0));
  }
  qjs.qjs_set_prop_string(global, put("host"), host);

  const [source, length] = [put(script), Buffer.byteLength(script)];
  if (qjs.qjs_is_exception(qjs.qjs_eval(source, length, put("package.js"), 0))) {
    const message = qjs.qjs_get_string(qjs.qjs_get_exception());
    throw new Error(`The modules fail to load: ${memory().toString("utf8", message, memory().indexOf(0, message))}`);
  }
  memory().fill(0, source, source + length);
  qjs.free(source);
  qjs.qjs_run_gc();

  const main = qjs.qjs_get_prop_string(global, put("main"));
  const saved = memory().fill(0, 0, qjs.__stack_pointer.value);
  saved.writeUint32LE(main, MAIN_HANDLE);
  return saved;
}

function engineExports(section: Uint8Array): Uint8Array {
  const reader = Reader.create(section);
  const all = Array.from(
    { length: reader.uint32() },
    () => [reader.string(), reader.uint32(), reader.uint32()] as const,
  );
  return vector(all.filter(([name]) => ENGINE_EXPORTS.includes(name)));
}

function dataSegments(memory: Buffer): Uint8Array {
  const zeros = Buffer.alloc(PIECE_BYTES);
  const runs: { start: number; end: number }[] = [];
  for (let start = 0; start < memory.length; start += PIECE_BYTES) {
    const [end, last] = [start + PIECE_BYTES, runs.at(-1)];
    if (zeros.equals(memory.subarray(start, end))) continue;
    if (last?.end === start) last.end = end;
    else runs.push({ start, end });
  }
  const segments = runs.map(({ start, end }) => [
    // Active in memory 0, at `i32.const start`.
    Uint8Array.of(0x00, 0x41, ...paddedInteger(start), 0x0b),
    encode(memory.subarray(start, end)),
  ]);
  return Buffer.concat([encode(runs.length), ...segments.flat()]);
}

/** At its full five bytes, an address reads the same signed or unsigned. */
function paddedInteger(value: number): number[] {
  return [0, 7, 14, 21, 28].map((shift) => ((value >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
}
