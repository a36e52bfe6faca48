// `TextEncoder` and `TextDecoder`. Whole UTF-8 texts go to the engine; streams and other encodings to @exodus/bytes.

import { bundle } from "../modules/bundle.js";
import { decodeUtf8, encodeUtf8 } from "../native.js";
import { bytesOf } from "./bytes.js";

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encodeUtf8(`${text}`);
  }

  /**
   * @param {string} text
   * @param {Uint8Array} destination
   */
  encodeInto(text, destination) {
    const bytes = encodeUtf8(`${text}`);
    let written = Math.min(bytes.length, destination.length);
    while (written < bytes.length && (bytes[written] & 0xc0) === 0x80) written--;
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: decodeUtf8(fitting, false)?.length, written };
  }
}

export class TextDecoder {
  #options;
  /** @type {any} */
  #general;

  /** @param {{ fatal?: unknown, ignoreBOM?: unknown } | null} [options] */
  constructor(label = "utf-8", options) {
    this.#options = { fatal: Boolean(options?.fatal), ignoreBOM: Boolean(options?.ignoreBOM) };
    if (!/^utf-?8$/i.test(label)) this.#useGeneral(label);
  }

  /** @param {string} label */
  #useGeneral(label) {
    this.#general ??= new (bundle("encodings").TextDecoder)(label, this.#options);
  }

  /** @returns {string} */
  get encoding() {
    return this.#general?.encoding ?? "utf-8";
  }

  get fatal() {
    return this.#options.fatal;
  }

  get ignoreBOM() {
    return this.#options.ignoreBOM;
  }

  /**
   * @param {unknown} input
   * @param {{ stream?: boolean }} [options]
   * @returns {string}
   */
  decode(input = new Uint8Array(), options) {
    const bytes = bytesOf(input);
    if (!bytes) throw new TypeError("The input must be an ArrayBuffer or a view of one");
    if (options?.stream) this.#useGeneral("utf-8");
    if (this.#general) return this.#general.decode(bytes, options);
    const text = decodeUtf8(bytes, this.fatal);
    if (text === undefined) throw new TypeError("The encoded data was not valid for encoding utf-8");
    return this.ignoreBOM ? text : withoutBom(text);
  }
}

/** @param {string} text */
export const withoutBom = (text) => (text.startsWith("\ufeff") ? text.slice(1) : text);
