// Tool calls as promises.

import { Error, Promise, defineProperty, withOwnMethods } from "./builtins.js";
import { defineGlobals } from "./globals.js";
import { plainJson, startCall, trace } from "./native.js";
import { adoptTrace } from "./stack.js";
import { toJson } from "./values.js";

/**
 * @typedef {object} Call
 * @property {string} tool
 * @property {string} site The stack at the call.
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 */

export class ToolError extends Error {
  /**
   * @param {string} message
   * @param {{ tool?: string, code?: string, data?: unknown }} [details]
   */
  constructor(message, { tool, code, data } = {}) {
    super(message);
    this.tool = tool;
    this.code = code;
    if (data !== undefined) this.data = data;
  }
}

defineProperty(ToolError.prototype, "name", { value: "ToolError", writable: true, configurable: true });
defineGlobals({ ToolError });

/**
 * By id.
 * @type {Map<number, Call>}
 */
export const outstanding = withOwnMethods(new Map());

/**
 * @param {string} tool An id from the catalog.
 * @param {unknown} [args]
 * @returns {Promise<any>}
 */
export function callTool(tool, args) {
  const site = trace();
  return new Promise((resolve, reject) => {
    const call = { tool, site, resolve, reject };
    const id = startCall(tool, args === undefined ? "{}" : (plainJson(args) ?? toJson(args, "the argument")));
    if (typeof id === "number") outstanding.set(id, call);
    else fail(call, id);
  });
}

/** @type {Parameters<typeof import("./native.js").nextEvent>[1]} */
export function settle(id, ending, value) {
  const call = outstanding.get(id);
  if (!call) return;
  outstanding.delete(id);
  if (ending === 0) call.resolve(value);
  else if (ending === 1) fail(call, value);
  else call.reject(value);
}

/**
 * @param {Call} call
 * @param {import("./native.js").Failure} failure
 */
function fail({ tool, site, reject }, { code, message, data }) {
  reject(adoptTrace(new ToolError(message, { tool, code, data }), site));
}
