// `Date`, reading and writing text as Node does. Everything else is the engine's own.

import { parseDate } from "./date-parser.js";
import { defineMethods } from "./methods.js";

const EngineDate = globalThis.Date;
const { construct, defineProperty } = Reflect;
const { prototype, now, UTC } = EngineDate;

/** @param {unknown[]} args */
export function Date(...args) {
  if (!new.target) return new EngineDate().toString();
  if (args.length === 1) {
    if (typeof args[0] === "string") args[0] = parseDate(args[0]);
    if (new.target === Date) return new EngineDate(/** @type {number} */ (args[0]));
  }
  return construct(EngineDate, args, new.target);
}

/** @param {string} text */
const withZoneName = (text) => (text === "Invalid Date" ? text : `${text} (Coordinated Universal Time)`);
const { toString, toTimeString } = prototype;

defineProperty(Date, "prototype", { value: prototype, writable: false });
defineProperty(Date, "length", { value: EngineDate.length });
defineMethods(Date, { now, UTC, parse: (/** @type {unknown} */ text) => parseDate(`${text}`) });
defineMethods(prototype, {
  constructor: Date,
  toString() {
    return withZoneName(toString.call(this));
  },
  toTimeString() {
    return withZoneName(toTimeString.call(this));
  },
});
