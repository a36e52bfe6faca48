// `console`. Whatever it is given, it writes a line.

import { String, isError, keys, slice, unbind, withOwnMethods } from "./builtins.js";
import { defineGlobals } from "./globals.js";
import { classOf, log, runningMs, trace } from "./native.js";
import { formatStack, framesIn } from "./stack.js";
import { isNamespace } from "./tools.js";
import { toText } from "./values.js";

/** @typedef {import("./native.js").Level} Level */

const { Number, parseFloat, parseInt } = globalThis;
const indexOf = unbind(String.prototype.indexOf);
const DATE = classOf(new Date(0));
const REGEXP = classOf(/./);

/** @type {Record<string, (value: any) => string>} */
const SPECIFIERS = Object.assign(Object.create(null), {
  s: show,
  d: (/** @type {any} */ value) => numeric(value, Number),
  i: (/** @type {any} */ value) => numeric(value, parseInt),
  f: (/** @type {any} */ value) => numeric(value, parseFloat),
  j: quote,
  o: quote,
  O: quote,
  c: () => "",
});

/**
 * @param {any} value
 * @returns {string}
 */
export function show(value) {
  if (typeof value === "string") return value;
  try {
    if (isError(value)) return value.message ? `${toText(value.name)}: ${toText(value.message)}` : toText(value.name);
    if (isNamespace(value)) return `[Tools: ${keys(value).join(", ")}]`;
    if (classOf(value) === DATE) return value.toJSON() ?? "Invalid Date";
    if (classOf(value) === REGEXP) return String(value);
  } catch {
    // A revoked proxy or a getter that throws: `toText` says so.
  }
  return toText(value);
}

/** @param {unknown} value */
function quote(value) {
  return typeof value === "string" ? slice(toText([value]), 1, -1) : show(value);
}

/**
 * @param {unknown} value
 * @param {(text: string) => number} parse
 */
function numeric(value, parse) {
  if (typeof value === "bigint") return String(value);
  return String(parse(typeof value === "boolean" && parse === Number ? `${+value}` : show(value)));
}

/** @param {unknown[]} args */
function format(args) {
  if (args.length === 0) return "";
  const template = args[0];
  let line = "";
  let used = 1;
  if (typeof template === "string" && args.length > 1) {
    let copied = 0;
    for (let at = indexOf(template, "%"); at >= 0; at = indexOf(template, "%", at + 1)) {
      const letter = template[at + 1];
      if (letter !== "%" && !(letter in SPECIFIERS && used < args.length)) continue;
      line += slice(template, copied, at) + (letter === "%" ? "%" : SPECIFIERS[letter](args[used++]));
      copied = ++at + 1;
    }
    line += slice(template, copied);
  } else {
    line = show(template);
  }
  for (; used < args.length; used++) line += ` ${show(args[used])}`;
  return line;
}

let indent = "";
/** @type {Map<string, number>} */
const counts = withOwnMethods(new Map());
/** @type {Map<string, number>} */
const starts = withOwnMethods(new Map());

/** @type {(level: Level, line: string) => void} */
const print = (level, line) => log(level, indent + line);

/** @type {(level: Level) => (...args: unknown[]) => void} */
const printer =
  (level) =>
  (...args) =>
    print(level, format(args));

/** @param {unknown[]} label */
function group(...label) {
  if (label.length) print("log", format(label));
  indent += "  ";
}

/**
 * @param {unknown} [label]
 * @param {unknown[]} more
 */
function timeLog(label = "default", ...more) {
  const start = starts.get(show(label));
  if (start === undefined) print("warn", `No timer is named ${show(label)}`);
  else print("log", `${show(label)}: ${runningMs() - start}ms${more.length ? ` ${format(more)}` : ""}`);
}

const ignore = () => {};

defineGlobals({
  console: {
    log: printer("log"),
    info: printer("info"),
    warn: printer("warn"),
    error: printer("error"),
    debug: printer("debug"),
    dirxml: printer("log"),
    dir: (/** @type {unknown} */ value) => print("log", show(value)),
    // JSON costs a model fewer tokens than a drawn table.
    table: (/** @type {unknown} */ rows) => print("log", show(rows)),
    /** @param {unknown[]} args */
    trace: (...args) =>
      print("error", formatStack(`Trace${args.length ? ": " : ""}${format(args)}`, framesIn(trace()))),
    /** @type {(holds: unknown, ...args: unknown[]) => void} */
    assert(holds, ...args) {
      if (!holds) print("error", `Assertion failed${args.length ? ": " : ""}${format(args)}`);
    },
    count(/** @type {unknown} */ label = "default") {
      const count = (counts.get(show(label)) ?? 0) + 1;
      counts.set(show(label), count);
      print("log", `${show(label)}: ${count}`);
    },
    countReset: (/** @type {unknown} */ label = "default") => void counts.delete(show(label)),
    group,
    groupCollapsed: group,
    groupEnd: () => void (indent = slice(indent, 2)),
    time: (/** @type {unknown} */ label = "default") => void starts.set(show(label), runningMs()),
    timeLog,
    timeEnd(/** @type {unknown} */ label = "default") {
      timeLog(label);
      starts.delete(show(label));
    },
    clear: ignore,
    profile: ignore,
    profileEnd: ignore,
    timeStamp: ignore,
  },
});
