// A model of the Substreams engine: it runs a package's modules on one block, each call from the binary's first state.
import { Clock } from "@substreams/core/proto";
import { answerCalls, firehoseBlock } from "./messages.js";

const POLICIES = { set: 1, add_int64: 3, append: 6 };

export class ModulePanic extends Error {}

/** Putting the memory back is several times quicker than a new instance, and the same unless a call has trapped. */
class Binary {
  #module;
  #idle;
  #imports;

  constructor(content, freshInstances) {
    this.#module = new WebAssembly.Module(content);
    this.freshInstances = freshInstances;
  }

  use(imports, work) {
    const instance = this.#idle ?? this.#instantiate();
    this.#idle = undefined;
    this.#imports = imports;
    work(instance.exports);
    if (this.freshInstances) return;
    Buffer.from(instance.exports.memory.buffer).fill(0, instance.first.length).set(instance.first);
    this.#idle = instance;
  }

  #instantiate() {
    const imports = {};
    for (const { module, name } of WebAssembly.Module.imports(this.#module)) {
      imports[module] = { ...imports[module], [name]: (...args) => this.#imports[module][name](...args) };
    }
    const { exports } = new WebAssembly.Instance(this.#module, imports);
    return { exports, first: this.freshInstances ? undefined : new Uint8Array(exports.memory.buffer).slice() };
  }
}

export class Engine {
  /** `modules` is a package's or a request's. Only those that `output` depends on are run. */
  constructor({ modules, binaries }, output, { freshInstances = false } = {}) {
    const byName = new Map(modules.map((module) => [module.name, module]));
    this.modules = new Set();
    const visit = (module) => {
      if (this.modules.has(module)) return;
      for (const { input } of module.inputs) if (input.value.moduleName) visit(byName.get(input.value.moduleName));
      this.modules.add(module);
    };
    visit(byName.get(output));
    this.output = output;
    this.binaries = binaries.map(({ content }) => new Binary(content, freshInstances));
  }

  /** Gives the output, if it was not skipped, and the stores after the block. Those given stay as they are. */
  run(block, before = new Map(), answer = () => null) {
    const stores = new Map(before);
    const values = new Map([
      ["sf.ethereum.type.v2.Block", block.firehose ?? firehoseBlock(block)],
      ["sf.substreams.v1.Clock", new Clock({ id: block.hash }).toBinary()],
    ]);
    for (const module of this.modules) {
      const fed = module.inputs.some(({ input }) => values.has(input.value.type ?? input.value.moduleName));
      if (!fed || block.number < module.initialBlock) continue;
      const call = this.#call(module, values, stores, answer);
      if (call.writes.length > 0) stores.set(module.name, applyWrites(stores.get(module.name), call.writes));
      if (module.kind.case === "kindMap" && (call.output.length > 0 || !call.skipEmpty)) {
        values.set(module.name, call.output);
      }
    }
    return { output: values.get(this.output), stores };
  }

  /** Gives the outputs of the blocks that have one, and the last stores. */
  runChain({ blocks, answer }) {
    const outputs = [];
    let stores;
    for (const block of blocks) {
      const result = this.run(block, stores, (to, data) => answer?.(to, data, block.number) ?? null);
      if (result.output) outputs.push(result.output);
      stores = result.stores;
    }
    return { outputs, stores };
  }

  #call(module, values, stores, answer) {
    const call = { output: Buffer.alloc(0), skipEmpty: false, writes: [] };
    const readable = [];
    let exports;
    const memory = () => Buffer.from(exports.memory.buffer);
    const read = (pointer, length) => Buffer.from(memory().subarray(pointer, pointer + length));
    const put = (bytes) => {
      const pointer = exports.alloc(bytes.length);
      memory().set(bytes, pointer);
      return [pointer, bytes.length];
    };
    const give = (bytes, out) => {
      for (const [i, word] of put(bytes).entries()) memory().writeUint32LE(word, out + 4 * i);
    };
    const write =
      (operation, parse) =>
      (_, key, keyLength, ...value) => {
        const policy = module.kind.value.updatePolicy;
        if (!policy || policy !== (POLICIES[operation] ?? policy))
          throw new Error(`${module.name} may not ${operation}.`);
        call.writes.push([operation, read(key, keyLength).toString(), parse(...value)]);
      };
    const imports = {
      env: {
        output: (pointer, length) => Object.assign(call, { output: read(pointer, length) }),
        skip_empty_output: () => Object.assign(call, { skipEmpty: true }),
        register_panic(pointer, length) {
          throw new ModulePanic(`module "${module.name}" panicked: ${read(pointer, length)}`);
        },
      },
      state: {
        get_last(store, key, keyLength, out) {
          const value = stores.get(readable[store])?.get(read(key, keyLength).toString());
          if (value) give(value, out);
          return value ? 1 : 0;
        },
        set: write("set", read),
        append: write("append", read),
        add_int64: write("add_int64", BigInt),
        delete_prefix: write("delete_prefix", () => undefined),
      },
      rpc: { eth_call: (pointer, length, out) => give(answerCalls(read(pointer, length), answer), out) },
    };
    this.binaries[module.binaryIndex].use(imports, (instance) => {
      exports = instance;
      const args = module.inputs.flatMap(({ input: { case: kind, value } }) => {
        if (kind === "store") return readable.push(value.moduleName) - 1;
        return put(kind === "params" ? Buffer.from(value.value) : (values.get(value.type ?? value.moduleName) ?? []));
      });
      const entry = exports[module.binaryEntrypoint];
      if (entry.length !== args.length) throw new Error(`${module.name} takes ${entry.length} arguments.`);
      entry(...args);
    });
    return call;
  }
}

function applyWrites(before, writes) {
  const store = new Map(before);
  for (const [operation, key, value] of writes) {
    if (operation === "set") store.set(key, value);
    else if (operation === "append") store.set(key, Buffer.concat([store.get(key) ?? Buffer.alloc(0), value]));
    else if (operation === "add_int64") store.set(key, Buffer.from(`${BigInt(`${store.get(key) ?? 0}`) + value}`));
    else for (const stored of store.keys()) if (stored.startsWith(key)) store.delete(stored);
  }
  return store;
}
