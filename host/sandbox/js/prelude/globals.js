// How the prelude adds to the global object.

import { defineProperty, keys } from "./builtins.js";

const global = globalThis;

/**
 * Adds globals that behave like JavaScript's own: a script may replace them, and they are not listed.
 * @param {Record<string, unknown>} values
 */
export function defineGlobals(values) {
  for (const name of keys(values)) setGlobal(name, values[name]);
}

/**
 * Adds a global whose value is made when a script first reads it.
 * @param {string} name
 * @param {() => unknown} make
 */
export function defineLazyGlobal(name, make) {
  defineProperty(global, name, {
    get: () => setGlobal(name, make()),
    set: (value) => void setGlobal(name, value),
    configurable: true,
  });
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function setGlobal(name, value) {
  defineProperty(global, name, { value, writable: true, configurable: true });
  return value;
}
