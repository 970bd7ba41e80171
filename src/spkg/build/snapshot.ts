// The engine makes a fresh instance for every call. Starting from a snapshot spares each the loading of the script.
import { Reader } from "../../rows/wire.js";
import { encode, moduleOf, SECTION, type Section, sectionsOf, vector } from "../wasm.js";
import { ENGINE_EXPORTS, HOST_FUNCTIONS, MAIN_HANDLE } from "./glue.js";

const STACK_BYTES = 512 * 1024;
const PAGE_BYTES = 65_536;
/** Memory is saved in pieces of this size, and those that are all zero are left out. */
const PIECE_BYTES = 1024;
const DATA_COUNT_SECTION = 12;
const STRIP_SOURCE = 1 << 4;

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
  qjs_compile(source: number, length: number, file: number, type: number, flags: number, lengthOut: number): number;
  qjs_eval_bytecode(code: number, length: number): Handle;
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
  const module = new WebAssembly.Module(runtime);
  const memory = load(module, compile(module, script));
  return moduleOf(
    sectionsOf(runtime).flatMap(([id, content]): Section[] => {
      if (id === SECTION.memory) return [[id, vector([[0, memory.length / PAGE_BYTES]])]];
      if (id === SECTION.export) return [[id, engineExports(content)]];
      if (id === SECTION.data) return [[id, dataSegments(memory)]];
      return id === SECTION.custom || id === DATA_COUNT_SECTION ? [] : [[id, content]];
    }),
  );
}

/** An instance of the runtime, with no engine behind it. */
function start(runtime: object) {
  const absent = () => {
    throw new Error("The script called the engine while it was loading.");
  };
  const engine = new Proxy({}, { get: () => new Proxy({}, { get: () => absent }) });
  const qjs = new WebAssembly.Instance(runtime, engine).exports;
  const memory = () => Buffer.from(qjs.memory.buffer);
  const put = (content: string | Uint8Array) => {
    const bytes = Buffer.concat([Buffer.from(content), Buffer.of(0)]);
    const pointer = qjs.malloc(bytes.length);
    memory().set(bytes, pointer);
    return pointer;
  };
  const failure = () => {
    const message = qjs.qjs_get_string(qjs.qjs_get_exception());
    return new Error(`The modules fail to load: ${memory().toString("utf8", message, memory().indexOf(0, message))}`);
  };
  qjs._initialize();
  qjs.qjs_init();
  qjs.qjs_set_max_stack_size(STACK_BYTES);
  return { qjs, memory, put, failure };
}

/** In an instance of its own, so that neither the source nor the parser's litter is in the snapshot. */
function compile(runtime: object, script: string): Uint8Array {
  const { qjs, memory, put, failure } = start(runtime);
  const length = qjs.malloc(4);
  const code = qjs.qjs_compile(put(script), Buffer.byteLength(script), put("package.js"), 0, STRIP_SOURCE, length);
  if (code === 0) throw failure();
  return memory().subarray(code, code + memory().readUint32LE(length));
}

/** Runs the script, which must set `main`, and gives the memory that it leaves. */
function load(runtime: object, bytecode: Uint8Array): Buffer {
  const { qjs, memory, put, failure } = start(runtime);
  const global = qjs.qjs_get_global();
  const host = qjs.qjs_new_object();
  for (const { name, letter } of HOST_FUNCTIONS) {
    qjs.qjs_set_prop_string(host, put(name), qjs.qjs_new_host_function(put(letter), 1, 0));
  }
  qjs.qjs_set_prop_string(global, put("host"), host);

  const code = put(bytecode);
  if (qjs.qjs_is_exception(qjs.qjs_eval_bytecode(code, bytecode.length))) throw failure();
  memory().fill(0, code, code + bytecode.length);
  qjs.free(code);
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
    const end = start + PIECE_BYTES;
    const last = runs.at(-1);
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
