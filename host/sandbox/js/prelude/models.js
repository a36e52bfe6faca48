// `models`: classifiers and image models. A provider is a `models` backend, and each use is a call to one of its tools.

import { Promise, TypeError } from "./builtins.js";
import { ToolError } from "./calls.js";
import { expectString } from "./discovery.js";
import { defineGlobals } from "./globals.js";
import { ask } from "./native.js";
import { callPath } from "./tools.js";

/** @typedef {{ provider: string, id: string, type: string }} Model */

const TYPES = ["chat", "image", "classifier"];
const AT_ONCE = 4;

let running = 0;
/** @type {(() => void)[]} */
const waiting = [];

/**
 * @param {any} type
 * @param {unknown} [provider]
 * @returns {Promise<Model[]>}
 */
async function getModelsOfType(type, provider) {
  if (!TYPES.includes(type)) throw new TypeError('a model\'s type is "chat", "image" or "classifier"');
  /** @type {Model[]} */
  const all = ask("models");
  const matches = all.filter((model) => model.type === type && (provider ?? model.provider) === model.provider);
  return matches.map((model) => ({ name: model.id, api: "openai", input: ["text"], ...model }));
}

/**
 * @param {unknown} type
 * @param {unknown} provider
 * @param {unknown} id
 */
async function getModelOfType(type, provider, id) {
  const listed = await getModelsOfType(type, expectString(provider, "a model's provider"));
  return listed.find((model) => model.id === id);
}

/**
 * @param {string} tool
 * @param {any} model
 * @param {object} args
 * @param {object} nothing The members of a result that has no content.
 */
async function use(tool, model, args, nothing) {
  const { provider, id } = model ?? {};
  if (typeof provider !== "string" || typeof id !== "string") {
    throw new TypeError("a model is {provider, id}: find one with `await models.getAvailableOfType(type)`");
  }
  if (running < AT_ONCE) running++;
  else await new Promise((/** @type {(_: void) => void} */ proceed) => waiting.push(proceed));
  try {
    return await callPath([provider, tool], { model: id, ...args });
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return { provider, model: id, ...nothing, stopReason: "error", errorMessage: error.message };
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}

defineGlobals({
  models: {
    getModelsOfType,
    // The catalog lists only the providers that the run may use.
    getAvailableOfType: getModelsOfType,
    getModelOfType,
    /** @type {(model: unknown, context: unknown) => Promise<unknown>} */
    classify: (model, context) => use("classify", model, { context }, { answers: {} }),
    /** @type {(model: unknown, context: unknown, options?: unknown) => Promise<unknown>} */
    generateImages: (model, context, options) => use("generate_images", model, { context, options }, { output: [] }),
  },
});
