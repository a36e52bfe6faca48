// `store` and `load`.

import { TypeError } from "./builtins.js";
import { defineGlobals } from "./globals.js";
import * as native from "./native.js";
import { toJson } from "./values.js";

/**
 * @param {unknown} key
 * @param {unknown} value `undefined` removes the key.
 */
function store(key, value) {
  if (typeof key !== "string") throw new TypeError("store() takes a string as its key");
  if (typeof value === "function" || typeof value === "symbol") {
    throw new TypeError(`store() keeps data, and cannot keep a ${typeof value}`);
  }
  native.store(key, value === undefined ? undefined : toJson(value, "the stored value"));
}

/** @param {unknown} key */
function load(key) {
  if (typeof key !== "string") throw new TypeError("load() takes a string as its key");
  return native.load(key);
}

defineGlobals({ store, load });
