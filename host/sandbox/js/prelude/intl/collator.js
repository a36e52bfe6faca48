// `Intl.Collator`. The host gives each string a sort key, so a sort asks it once a string and not once a comparison.

import { Service, bind, each, localeList, readOptions, text } from "./service.js";

const OPTIONS = {
  ...each("usage collation caseFirst sensitivity", text),
  numeric: Boolean,
  ignorePunctuation: Boolean,
};
const MAX_KEYS = 100_000;
const MAX_COMPARERS = 16;

/** @typedef {(a: unknown, b: unknown) => number} Compare */

/**
 * @param {(input: string) => string} host
 * @returns {Compare}
 */
function comparer(host) {
  /** @type {Map<string, string>} */
  const keys = new Map();
  /** @param {string} string */
  function newKey(string) {
    if (keys.size >= MAX_KEYS) keys.clear();
    const key = host(string.toWellFormed());
    keys.set(string, key);
    return key;
  }
  return (a, b) => {
    const first = keys.get(`${a}`) ?? newKey(`${a}`);
    const second = keys.get(`${b}`) ?? newKey(`${b}`);
    return first < second ? -1 : first > second ? 1 : 0;
  };
}

/** @type {Map<unknown, Compare>} */
const comparers = new Map();

/**
 * The comparer that `localeCompare` shares among calls with the same arguments.
 * @param {unknown} locales
 * @param {unknown} given
 */
export function sharedComparer(locales, given) {
  const plain = given === undefined && typeof locales !== "object";
  const id = plain ? locales : JSON.stringify([localeList(locales), readOptions(given, OPTIONS)]);
  let compare = comparers.get(id);
  if (!compare) {
    if (comparers.size >= MAX_COMPARERS) comparers.clear();
    compare = comparer(bind("collator", locales, readOptions(given, OPTIONS)));
    comparers.set(id, compare);
  }
  return compare;
}

export class Collator extends Service {
  #compare;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [options]
   */
  constructor(locales, options) {
    const host = bind("collator", locales, readOptions(options, OPTIONS));
    super(host);
    this.#compare = comparer(host);
  }

  get compare() {
    return this.#compare;
  }
}
