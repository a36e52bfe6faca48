// `Headers`.

import { Pairs } from "./pairs.js";

/** @param {unknown} name */
function validName(name) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(`${name}`)) throw new TypeError(`"${name}" is an invalid header name`);
  return `${name}`.toLowerCase();
}

/** @param {unknown} value */
function validValue(value) {
  const text = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  // The value may be a secret, so the message leaves it out.
  if (/[\0\r\n]/.test(text)) throw new TypeError("A header value cannot hold a line break or NUL");
  return text;
}

/** @extends {Pairs<string>} */
export class Headers extends Pairs {
  /** @type {Map<string, string[]>} */
  #values = new Map();

  /** @param {any} [init] Pairs, or an object. */
  constructor(init = {}) {
    super(() => [...this.#values.keys()].sort().flatMap((name) => this.#pairsOf(name)));
    if (typeof init !== "object" || init === null) throw new TypeError("Headers must be an object or a list of pairs");
    for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
      if (pair.length !== 2) throw new TypeError("Each header must be a name and a value");
      this.append(pair[0], pair[1]);
    }
  }

  /**
   * @param {string} name
   * @returns {[string, string][]}
   */
  #pairsOf(name) {
    return name === "set-cookie" ? this.getSetCookie().map((cookie) => [name, cookie]) : [[name, this.get(name) ?? ""]];
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  append(name, value) {
    const key = validName(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), validValue(value)]);
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    this.#values.set(validName(name), [validValue(value)]);
  }

  /** @param {string} name */
  get(name) {
    const key = validName(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie() {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  /** @param {string} name */
  has(name) {
    return this.#values.has(validName(name));
  }

  /** @param {string} name */
  delete(name) {
    this.#values.delete(validName(name));
  }
}
