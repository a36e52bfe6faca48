// `Intl.RelativeTimeFormat`, `Intl.ListFormat` and `Intl.DisplayNames`.

import { exactly } from "./number.js";
import { Service, bind, each, readOptions, text } from "./service.js";

/**
 * @param {any} value
 * @param {unknown} unit
 */
const duration = (value, unit) => ({ amount: exactly(+value), unit: text(unit).replace(/s$/, "") });

export class RelativeTimeFormat extends Service {
  #host;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [options]
   */
  constructor(locales, options) {
    const host = bind("relative-time", locales, readOptions(options, each("numberingSystem style numeric", text)));
    super(host);
    this.#host = host;
  }

  /** @type {(value: unknown, unit: unknown) => string} */
  format(value, unit) {
    return this.#host({ value: duration(value, unit) });
  }

  /** @type {(value: unknown, unit: unknown) => object[]} */
  formatToParts(value, unit) {
    const input = duration(value, unit);
    /** @type {{ type: string }[]} */
    const parts = this.#host({ value: input, parts: true });
    return parts.map((part) => (part.type === "literal" ? part : { ...part, unit: input.unit }));
  }
}

/** @param {Iterable<unknown>} items */
function strings(items = []) {
  return [...items].map((item) => {
    if (typeof item !== "string") throw new TypeError(`Iterable yielded ${item} which is not a string`);
    return text(item);
  });
}

export class ListFormat extends Service {
  #host;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [options]
   */
  constructor(locales, options) {
    const host = bind("list", locales, readOptions(options, each("type style", text)));
    super(host);
    this.#host = host;
  }

  /** @param {Iterable<unknown>} [items] */
  format(items) {
    return this.#host({ value: strings(items) });
  }

  /** @param {Iterable<unknown>} [items] */
  formatToParts(items) {
    return this.#host({ value: strings(items), parts: true });
  }
}

export class DisplayNames extends Service {
  #host;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [given]
   */
  constructor(locales, given) {
    const options = readOptions(given, each("style type fallback languageDisplay", text));
    if (options.type === undefined) throw new TypeError("DisplayNames needs the option type");
    const host = bind("display-name", locales, options);
    super(host);
    this.#host = host;
  }

  /** @param {unknown} code */
  of(code) {
    return this.#host(text(code)) ?? undefined;
  }
}
