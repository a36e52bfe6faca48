/**
 * What the guest's Rust gives the prelude, as the module `native.js`. A script cannot import it.
 *
 * The prelude is evaluated once, before the snapshot. Whatever reaches the host or the job throws until a run begins.
 */

// The job

export interface Job {
  /** The packages that may be loaded, or `undefined` for all of them. */
  modules: string[] | undefined;
  /** Whether `fetch` exists. */
  fetch: boolean;
}

export function job(): Job;

// Bundled libraries

export type CommonJs = (exports: any, require: (name: string) => any, module: { exports: any }) => void;

/** The file `vendor/….js` as a CommonJS function, read from its bytecode anew on each call. */
export function vendor(name: string): CommonJs | undefined;
/** The name of every file that `vendor` has. */
export function vendorNames(): string[];

// Text and bytes

/** A lone surrogate becomes U+FFFD. */
export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
/** A bad sequence becomes U+FFFD, or with `fatal` gives `undefined`. A byte-order mark is kept. */
export function decodeUtf8(bytes: Uint8Array, fatal: boolean): string | undefined;
/** The standard alphabet, with padding. */
export function encodeBase64(bytes: Uint8Array): string;
/** The standard alphabet, with or without padding. Anything else, white space included, gives `undefined`. */
export function decodeBase64(text: string): Uint8Array<ArrayBuffer> | undefined;
/** Parses JSON as it arrives from the host: an integer beyond 2^53 is a `BigInt`. */
export function parseJson(json: string): any;

// Randomness and time

/** The next bytes of the ChaCha20 stream that the job's seed starts. */
export function randomBytes(length: number): Uint8Array<ArrayBuffer>;
/** Milliseconds since the run began, without the time that it was paused. */
export function runningMs(): number;

// The host

export type IntlService =
  | "locale"
  | "number"
  | "date-time"
  | "collator"
  | "plural"
  | "relative-time"
  | "list"
  | "case"
  | "display-name";

/** JSON in, JSON out. A refusal is thrown as a `RangeError`. */
export function intl(service: IntlService, request: string): string;

/** Asks the catalog, and parses its answer. The WIT world documents each question. */
export function ask(question: "member" | "members" | "nearest" | "declarations", names: string[]): any;
export function ask(question: "describe-tool" | "describe-namespace" | "server-tools" | "http-tool", name: string): any;
export function ask(question: "search", query: string, limit: number, namespace: string | undefined): any;
export function ask(question: "all-tools" | "models"): any;
