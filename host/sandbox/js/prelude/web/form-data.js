// `FormData`, and its multipart encoding.

import { randomBytes } from "../native.js";
import { Blob, File, blobBytes } from "./blob.js";
import { Pairs } from "./pairs.js";

/** @typedef {[string, string | File]} Field */

/**
 * @param {unknown} name
 * @param {unknown} value
 * @param {string} [filename]
 * @returns {Field}
 */
function field(name, value, filename) {
  if (!(value instanceof Blob)) {
    if (filename !== undefined) throw new TypeError("A field with a file name must be a Blob");
    return [`${name}`, `${value}`];
  }
  if (value instanceof File && filename === undefined) return [`${name}`, value];
  return [`${name}`, new File([value], filename ?? "blob", { type: value.type })];
}

/** @extends {Pairs<string | File>} */
export class FormData extends Pairs {
  /** @type {Field[]} */
  #fields = [];

  constructor() {
    super(() => this.#fields.map(([name, value]) => [name, value]));
  }

  /**
   * @param {string} name
   * @param {unknown} value
   * @param {string} [filename]
   */
  append(name, value, filename) {
    this.#fields.push(field(name, value, filename));
  }

  /**
   * @param {string} name
   * @param {unknown} value
   * @param {string} [filename]
   */
  set(name, value, filename) {
    const added = field(name, value, filename);
    const at = this.#fields.findIndex(([key]) => key === added[0]);
    this.delete(name);
    this.#fields.splice(at < 0 ? this.#fields.length : at, 0, added);
  }

  /** @param {string} name */
  getAll(name) {
    return this.#fields.filter(([key]) => key === `${name}`).map(([, value]) => value);
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {string} name */
  delete(name) {
    this.#fields = this.#fields.filter(([key]) => key !== `${name}`);
  }
}

/** @param {string} text */
const withCrlf = (text) => text.replace(/\r\n?|\n/g, "\r\n");

/** @param {string} text */
const quoted = (text) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** @param {FormData} form */
export function multipart(form) {
  const boundary = `----cordon${randomBytes(12).toHex()}`;
  const parts = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${withCrlf(value)}\r\n`];
    const type = value.type || "application/octet-stream";
    return [`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  const content = blobBytes(new Blob([...parts, `--${boundary}--\r\n`]));
  return { content, type: `multipart/form-data; boundary=${boundary}` };
}
