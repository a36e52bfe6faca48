// `AbortController` and `AbortSignal`, on event-target-shim.

import { bundle, once } from "../modules/bundle.js";
import { DOMException } from "./exception.js";

const global = /** @type {any} */ (globalThis);

export const abort = once(() => {
  const { Event, EventTarget } = bundle("events");

  /** @type {(signal: AbortSignal, reason: unknown) => AbortSignal} */
  let fire;

  class AbortSignal extends EventTarget {
    /** @type {unknown} */
    #reason;
    /** @type {((event: unknown) => void) | null} */
    onabort = null;

    static {
      fire = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
        if (signal.aborted) return signal;
        signal.#reason = reason;
        signal.dispatchEvent(new Event("abort"));
        return signal;
      };
    }

    constructor() {
      super();
      this.addEventListener("abort", (/** @type {unknown} */ event) => this.onabort?.(event));
    }

    get aborted() {
      return this.#reason !== undefined;
    }

    get reason() {
      return this.#reason;
    }

    throwIfAborted() {
      if (this.aborted) throw this.#reason;
    }

    /** @param {unknown} [reason] */
    static abort(reason) {
      return fire(new AbortSignal(), reason);
    }

    /** @param {number} milliseconds */
    static timeout(milliseconds) {
      const signal = new AbortSignal();
      const expire = () => fire(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
      global.setTimeout(expire, milliseconds);
      return signal;
    }

    /** @param {Iterable<AbortSignal>} sources */
    static any(sources) {
      const signal = new AbortSignal();
      for (const source of sources) {
        if (source.aborted) return fire(signal, source.reason);
        source.addEventListener("abort", () => fire(signal, source.reason));
      }
      return signal;
    }
  }

  class AbortController {
    #signal = new AbortSignal();

    get signal() {
      return this.#signal;
    }

    /** @param {unknown} [reason] */
    abort(reason) {
      fire(this.#signal, reason);
    }
  }

  return { AbortController, AbortSignal };
});
