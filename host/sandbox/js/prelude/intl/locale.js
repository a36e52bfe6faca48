// `Intl.Locale`.

import { askHost, each, readOptions, text } from "./service.js";

const KEYWORDS = {
  calendar: "ca",
  caseFirst: "kf",
  collation: "co",
  hourCycle: "hc",
  numberingSystem: "nu",
  numeric: "kn",
};
const SUBTAGS = ["language", "script", "region"];
const OPTIONS = each([...SUBTAGS, ...Object.keys(KEYWORDS)].join(" "), text);

export class Locale {
  /** @type {Record<string, any>} */
  #described;

  /**
   * @param {unknown} tag
   * @param {unknown} [given]
   */
  constructor(tag, given) {
    if (typeof tag !== "string" && !(tag instanceof Locale)) throw new TypeError("A locale must be a string");
    const options = readOptions(given, OPTIONS);
    const keywords = Object.entries(KEYWORDS).flatMap(([name, key]) => (name in options ? [[key, options[name]]] : []));
    this.#described = askHost("locale", { describe: { ...options, tag: text(tag), keywords } });
  }

  static {
    /** @type {(name: string, read: (described: Record<string, any>) => unknown) => unknown} */
    const getter = (name, read) =>
      Object.defineProperty(this.prototype, name, {
        /** @this {Locale} */
        get() {
          return read(this.#described) ?? undefined;
        },
        configurable: true,
      });
    for (const name of [...SUBTAGS, "baseName"]) getter(name, (described) => described[name]);
    for (const [name, key] of Object.entries(KEYWORDS)) getter(name, ({ keywords }) => keywords[key]);
    getter("numeric", ({ keywords }) => keywords.kn === "");
  }

  maximize() {
    return new Locale(this.#described.maximal);
  }

  minimize() {
    return new Locale(this.#described.minimal);
  }

  toString() {
    return this.#described.tag;
  }
}
