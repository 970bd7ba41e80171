import { setMaxListeners } from "node:events";

/** A signal for many concurrent requests. It aborts with any of its parents, or once their work is over. */
export class Scope {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #parents: readonly AbortSignal[];

  constructor(...parents: AbortSignal[]) {
    this.#parents = parents;
    setMaxListeners(0, this.signal);
    for (const parent of parents) parent.addEventListener("abort", this.end);
    if (parents.some(({ aborted }) => aborted)) this.end();
  }

  readonly end = (): void => {
    for (const parent of this.#parents) parent.removeEventListener("abort", this.end);
    this.#controller.abort(this.#parents.find(({ aborted }) => aborted)?.reason);
  };
}
