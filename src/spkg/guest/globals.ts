// What the modules and viem expect of a JavaScript runtime, and QuickJS lacks.
import { host } from "./host.js";
import { decodeUtf8 } from "./utf8.js";

Object.assign(globalThis, {
  TextEncoder: class {
    encode = host.utf8;
  },
  TextDecoder: class {
    decode = decodeUtf8;
  },
});
