// `require` and `import`.

import { defineGlobals } from "../globals.js";
import { job } from "../native.js";
import { bundle } from "./bundle.js";
import { packages } from "./packages.js";

// The one library that is both common and slow to evaluate, so the snapshot holds it ready.
bundle("lodash");

/** What to use in place of modules that scripts often reach for. */
const ALTERNATIVES = /** @type {Record<string, string | undefined>} */ ({
  __proto__: undefined,
  fs: "Files are reached through tools.",
  child_process: "Commands are run through tools.",
  http: "Use fetch or axios.",
  https: "Use fetch or axios.",
  "node-fetch": "fetch is a global.",
  querystring: "Use URLSearchParams.",
  "js-yaml": "Use yaml.",
  "csv-parse": "Use papaparse.",
  "crypto-js": "Use crypto.",
  "moment-timezone": "Use dayjs with its utc and timezone plugins.",
});

/** @type {Record<string, unknown>} */
const loaded = Object.create(null);
/** @type {Record<string, object>} */
const namespaces = Object.create(null);

/**
 * @param {string} specifier
 * @returns {any}
 */
function require(specifier) {
  if (typeof specifier !== "string") throw new TypeError("The name of a module must be a string");
  return (loaded[specifier] ??= load(specifier));
}

/** @param {string} specifier */
function load(specifier) {
  const [name, ...rest] = specifier.replace(/^node:/, "").split("/");
  const declared = job().modules;
  const available = Object.keys(packages).filter((known) => declared?.includes(known) ?? true);
  const listing = available.length > 0 ? `Available modules: ${available.join(", ")}.` : "This run has no modules.";
  if (!Object.hasOwn(packages, name)) throw notFound(specifier, `${listing} ${ALTERNATIVES[name] ?? ""}`.trim());
  if (!available.includes(name)) throw notFound(specifier, `It is not declared for this run. ${listing}`);

  const { main, file, files } = packages[name];
  if (rest.length === 0) return main();
  const found = file?.(rest.join("/").replace(/(\/index)?\.[cm]?js$/, ""));
  if (found === undefined) throw notFound(specifier, `${name} has ${files?.() ?? "no subpaths"}.`);
  return found;
}

/**
 * @param {string} specifier
 * @param {string} advice
 */
function notFound(specifier, advice) {
  return Object.assign(new Error(`Cannot find module '${specifier}'. ${advice}`), { code: "MODULE_NOT_FOUND" });
}

/**
 * The namespace that `import` gives: the module's members, and as `default` its own default or else all of it.
 * @param {string} specifier
 */
export function importModule(specifier) {
  return (namespaces[specifier] ??= namespaceOf(require(specifier)));
}

/** @param {any} exported */
function namespaceOf(exported) {
  const namespace = { default: exported.default ?? exported };
  for (const name of Object.keys(exported)) {
    // A getter, since some members are evaluated on first use.
    if (name !== "default") Object.defineProperty(namespace, name, { get: () => exported[name], enumerable: true });
  }
  return namespace;
}

defineGlobals({ require });
