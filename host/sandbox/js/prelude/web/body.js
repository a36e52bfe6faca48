// The body of a request or a response.

import { decodeUtf8, encodeUtf8, parseJson } from "../native.js";
import { Blob, blobBytes } from "./blob.js";
import { bytesOf } from "./bytes.js";
import { withoutBom } from "./encoding.js";
import { FormData, multipart } from "./form-data.js";
import { Headers } from "./headers.js";

/**
 * Text stays text, since that is how most bodies arrive and are read.
 * @typedef {string | Uint8Array} Content
 */

/**
 * @param {any} body
 * @returns {{ content: Content, type?: string }}
 */
export function encodeBody(body) {
  if (body instanceof FormData) return multipart(body);
  if (body instanceof Blob) return { content: blobBytes(body), type: body.type };
  if (typeof body.getBoundary === "function") {
    // The form-data package.
    return { content: new Uint8Array(body.getBuffer()), type: body.getHeaders()["content-type"] };
  }
  const bytes = bytesOf(body);
  if (bytes) return { content: bytes.slice() };
  const isQuery = body[Symbol.toStringTag] === "URLSearchParams";
  return { content: `${body}`, type: `${isQuery ? "application/x-www-form-urlencoded" : "text/plain"};charset=UTF-8` };
}

/** @param {Content} content */
export const textOf = (content) =>
  withoutBom(typeof content === "string" ? content : (decodeUtf8(content, false) ?? ""));

/**
 * A body's content, which this does not use up.
 * @type {(body: Body) => Content | undefined}
 */
export let contentOf;

export class Body {
  /** @type {Content | undefined} */
  #content;
  /** @type {Headers} */
  #headers;
  #used = false;

  static {
    contentOf = (body) => {
      if (body.#used) throw new TypeError("Body is unusable: Body has already been read");
      return body.#content;
    };
  }

  /**
   * @param {{ content?: Content, type?: string } | undefined} encoded
   * @param {unknown} headers
   */
  constructor(encoded, headers) {
    this.#content = encoded?.content;
    this.#headers = new Headers(headers ?? {});
    if (encoded?.type && !this.#headers.has("content-type")) this.#headers.set("content-type", encoded.type);
  }

  #take() {
    const content = contentOf(this);
    this.#used = content !== undefined;
    return content ?? "";
  }

  get headers() {
    return this.#headers;
  }

  get bodyUsed() {
    return this.#used;
  }

  /** There are no streams. This reads like one that has the whole body as its only chunk. */
  get body() {
    if (this.#content === undefined) return null;
    const read = async () =>
      this.#used ? { done: true, value: undefined } : { done: false, value: await this.bytes() };
    const cancel = async () => void (this.#used = true);
    return {
      cancel,
      getReader: () => ({ read, cancel, releaseLock() {} }),
      [Symbol.asyncIterator]: () => ({ next: read }),
    };
  }

  async text() {
    return textOf(this.#take());
  }

  async json() {
    return parseJson(textOf(this.#take()));
  }

  async bytes() {
    const content = this.#take();
    return typeof content === "string" ? encodeUtf8(content) : content.slice();
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new Blob([this.#take()], { type: this.#headers.get("content-type") ?? "" });
  }
}
