// `parallel`.

import { Promise, TypeError } from "./builtins.js";
import { defineGlobals } from "./globals.js";

/** @param {any} tasks Functions, or the promises that they would have returned. */
async function parallel(tasks) {
  if (typeof tasks !== "object" || !tasks?.[Symbol.iterator]) {
    throw new TypeError("parallel() takes an array of functions, such as parallel([() => a(), () => b()])");
  }
  return Promise.all(Array.from(tasks, async (task) => (typeof task === "function" ? task() : task)));
}

defineGlobals({ parallel });
