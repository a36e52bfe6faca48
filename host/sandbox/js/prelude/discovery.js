// The globals with which a script finds tools.

import { TypeError, isArray } from "./builtins.js";
import { defineGlobals, defineLazyGlobal } from "./globals.js";
import { ask } from "./native.js";
import { toJson } from "./values.js";

const DEFAULT_LIMIT = 8;

/**
 * @param {unknown} value
 * @param {string} subject
 */
export function expectString(value, subject) {
  if (typeof value !== "string") throw new TypeError(`${subject} must be a string`);
  return value;
}

/**
 * @param {unknown} query
 * @param {{ limit?: unknown, namespace?: unknown } | null} [options]
 */
async function searchTools(query, options) {
  const limit = options?.limit ?? DEFAULT_LIMIT;
  if (typeof limit !== "number" || !(limit >= 0)) throw new TypeError("the limit of searchTools() must be a count");
  const namespace = options?.namespace ?? undefined;
  const within = namespace === undefined ? undefined : expectString(namespace, "the namespace of searchTools()");
  return ask("search", expectString(query, "the query of searchTools()"), limit, within);
}

/** @param {unknown} name */
async function describeTool(name) {
  return ask("describe-tool", expectString(name, "the name for describeTool()")) ?? undefined;
}

/** @param {unknown} name */
async function describeNamespace(name) {
  return ask("describe-namespace", expectString(name, "the name for describeNamespace()")) ?? undefined;
}

/** @param {unknown[]} subjects Names, queries, `{query, namespace, limit}`, or arrays of these. */
async function api(...subjects) {
  const questions = subjects.flat().map((subject) => {
    const isSearch = typeof subject === "object" && subject !== null && !isArray(subject);
    return isSearch ? toJson(subject, "the argument of api()") : expectString(subject, "a name or query for api()");
  });
  return ask("declarations", questions);
}

defineGlobals({ searchTools, describeTool, describeNamespace, api });
defineLazyGlobal("ALL_TOOLS", () => ask("all-tools"));
