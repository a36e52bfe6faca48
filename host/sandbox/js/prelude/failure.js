// Describes what ended a run.

import { isError, isPrototypeOf, slice } from "./builtins.js";
import { ToolError } from "./calls.js";
import { show } from "./console.js";
import { explain } from "./hints.js";
import { promiseResult, ranOutOfMemory, throwSite, unhandledRejections, warn } from "./native.js";
import { formatStack, frameAt, framesOf } from "./stack.js";
import { toText } from "./values.js";

/**
 * @typedef {object} Failed The WIT world's `script-error`.
 * @property {"syntax" | "exception" | "memory" | "stack" | "stalled"} kind
 * @property {string} name
 * @property {string} message
 * @property {number} [line]
 * @property {number} [column]
 * @property {string} [stack]
 * @property {string} [code]
 * @property {string} [tool]
 */

const MESSAGE_CHARACTERS = 16_384;
const WARNING_CHARACTERS = 300;
const WARNINGS = 5;

/** @type {(kind: Failed["kind"], name: string, message: string) => Failed} */
const failed = (kind, name, message) => /** @type {any} */ ({ __proto__: null, kind, name, message });

/** @type {(text: string, length: number) => string} */
const cut = (text, length) => (text.length > length ? `${slice(text, 0, length)}…` : text);

export const stalled = () =>
  failed("stalled", "Error", "the script awaits a promise that can never settle: no call or timer is outstanding");

/**
 * @param {any} thrown
 * @param {boolean} started Whether the script compiled.
 */
export function describe(thrown, started) {
  // With no memory left to make an error from, the engine throws null.
  if (thrown === null && ranOutOfMemory()) return failed("memory", "InternalError", "out of memory");

  const name = isError(thrown) ? cut(toText(thrown.name), WARNING_CHARACTERS) : "Error";
  const message = cut(isError(thrown) ? toText(thrown.message) : show(thrown), MESSAGE_CHARACTERS);
  const failure = failed(kindOf(name, message, started), name, message);
  if (isPrototypeOf(ToolError.prototype, thrown)) {
    if (typeof thrown.code === "string") failure.code = cut(thrown.code, WARNING_CHARACTERS);
    if (typeof thrown.tool === "string") failure.tool = cut(thrown.tool, WARNING_CHARACTERS);
  }

  try {
    const frames = originOf(thrown);
    if (frames.length) {
      failure.line = frames[0].line;
      failure.column = frames[0].column;
      if (started) failure.stack = formatStack(`${name}: ${cut(message, WARNING_CHARACTERS)}`, frames);
    }
    failure.message = explain(name, message, frames[0]);
  } catch {
    // Hints use built-ins that the script may have broken. The error is worth having without them.
  }
  return failure;
}

/** @type {(name: string, message: string, started: boolean) => Failed["kind"]} */
function kindOf(name, message, started) {
  if (name === "InternalError" && slice(message, 0, 13) === "out of memory" && ranOutOfMemory()) return "memory";
  if (name === "RangeError" && message === "Maximum call stack size exceeded") return "stack";
  return started ? "exception" : "syntax";
}

/** @param {unknown} thrown */
function originOf(thrown) {
  const frames = isError(thrown) ? framesOf(thrown) : [];
  const site = frames.length ? undefined : throwSite(thrown);
  return site ? [frameAt(site[0], site[1])] : frames;
}

/** @param {Promise<unknown> | undefined} script Its rejection is the run's error, and needs no warning. */
export function warnOfUnhandledRejections(script) {
  const promises = unhandledRejections();
  if (!promises) return;
  for (let i = 0; i < promises.length && i < WARNINGS; i++) {
    if (promises[i] === script) continue;
    const reason = promiseResult(promises[i]);
    const frames = originOf(reason);
    const where = frames.length ? ` on line ${frames[0].line}` : "";
    warn(`Unhandled rejection${where}: ${cut(show(reason), WARNING_CHARACTERS)}`);
  }
}
