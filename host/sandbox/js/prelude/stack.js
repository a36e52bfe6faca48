// Stack traces as a script's author knows them: only its own frames, at the lines and columns of the text that was sent.
// The engine's trace is kept as it is, and translated only when something reads it.

import { Error, defineProperty, getOwnPropertyDescriptor, getter, unbind, withOwnMethods } from "./builtins.js";
import { locate } from "./native.js";

/** @typedef {{ name: string, line: number, column: number }} Frame */

const SHOWN_FRAMES = 10;
const FRAME = /^ {4}at (?:(.*) \()?script:(\d+):(\d+)\)?$/;

const engineTrace = getter(Error.prototype, "stack");
const split = unbind(String.prototype.split);
const exec = unbind(RegExp.prototype.exec);
const header = unbind(Error.prototype.toString);
const capture = /** @type {any} */ (Error).captureStackTrace;

/**
 * Traces that count in place of the one that an object was made with.
 * @type {WeakMap<object, unknown>}
 */
const adopted = withOwnMethods(new WeakMap());

/** @param {object} error */
const traceOf = (error) => adopted.get(error) ?? engineTrace(error) ?? getOwnPropertyDescriptor(error, "stack")?.value;

/**
 * Makes an error point at another place than where it was made.
 * @param {Error} error
 * @param {string} trace
 */
export function adoptTrace(error, trace) {
  adopted.set(error, trace);
  return error;
}

/** @param {object} error */
export const framesOf = (error) => framesIn(traceOf(error));

/**
 * The script's frames, innermost first.
 * @param {unknown} trace
 * @returns {Frame[]}
 */
export function framesIn(trace) {
  const lines = typeof trace === "string" ? split(trace, "\n") : [];
  const frames = [];
  for (let i = 0; i < lines.length && frames.length < SHOWN_FRAMES; i++) {
    const match = exec(FRAME, lines[i]);
    if (match) frames[frames.length] = frameAt(+match[2], +match[3], match[1]);
  }
  return frames;
}

/**
 * @param {number} line In the rewritten script.
 * @param {number} column
 * @param {string} [name]
 * @returns {Frame}
 */
export function frameAt(line, column, name = "<anonymous>") {
  const position = locate(line, column);
  const isNamed = name !== "<anonymous>" && name !== "__cordon_default";
  return { name: isNamed ? name : "", line: position[0], column: position[1] };
}

/**
 * @param {string} first
 * @param {Frame[]} frames
 */
export function formatStack(first, frames) {
  let stack = first;
  for (let i = 0; i < frames.length; i++) {
    const { name, line, column } = frames[i];
    stack += name ? `\n    at ${name} (script:${line}:${column})` : `\n    at script:${line}:${column}`;
  }
  return stack;
}

/** @param {object} error */
function stackOf(error) {
  const trace = traceOf(error);
  return typeof trace === "string" ? formatStack(header(error), framesIn(trace)) : trace;
}

/**
 * @param {object} target
 * @param {Function} [above]
 */
function captureStackTrace(target, above = captureStackTrace) {
  capture(target, above);
  adopted.set(target, getOwnPropertyDescriptor(target, "stack")?.value);
  defineProperty(target, "stack", { value: stackOf(target) });
}

defineProperty(Error.prototype, "stack", {
  get() {
    return stackOf(this);
  },
});
// The engine counts the frames of the prelude and of libraries too.
Object.assign(Error, { captureStackTrace, stackTraceLimit: 32 });
