// Every module that a script can load.

import { buffer } from "../web/buffer.js";
import { axios } from "./axios.js";
import { bundle, bundledFile, once } from "./bundle.js";
import { nodeCrypto } from "./crypto.js";
import { mcp } from "./mcp.js";

/**
 * @typedef {object} Package
 * @property {() => unknown} main
 * @property {(subpath: string) => unknown} [file] `undefined` if there is no such subpath.
 * @property {() => string} [files] Describes its subpaths, for an error.
 */

/** @type {Record<string, Package>} */
export const packages = {
  lodash: {
    main: () => bundle("lodash"),
    file: (path) =>
      path === "fp"
        ? bundle("lodash-fp")
        : (within(path, "fp", (name) => member(bundle("lodash-fp"), name)) ?? member(bundle("lodash"), path)),
    files: () => "a subpath for each function, fp and fp/FUNCTION",
  },
  dayjs: {
    main: () => bundle("dayjs"),
    file: (path) =>
      within(path, "plugin", (name) => bundledFile("dayjs-plugins", name)) ??
      within(path, "locale", (name) => bundledFile("dayjs-locales", name)),
    files: () => `locale/NAME (in lower case) and plugin/NAME for ${listed("dayjs-plugins")}`,
  },
  moment: {
    main: () => bundle("moment"),
    file: (path) => within(path, "locale", (name) => bundledFile("moment-locales", name)),
    files: () => "locale/NAME (in lower case)",
  },
  "date-fns": {
    main: () => bundle("date-fns"),
    file: dateFnsFile,
    files: () => `a subpath for each function, constants, fp, locale and locale/NAME for ${listed("date-fns-locales")}`,
  },
  uuid: { main: () => bundle("uuid") },
  axios: { main: axios },
  "form-data": { main: () => bundle("form-data") },
  crypto: { main: () => nodeCrypto },
  buffer: { main: buffer },
  path: {
    main: () => bundle("path"),
    file: (path) => (path === "posix" ? bundle("path") : undefined),
    files: () => "the subpath posix",
  },
  url: { main: once(nodeUrl) },
  yaml: {
    main: () => bundle("yaml").yaml,
    file: (path) => (path === "util" ? bundle("yaml").util : undefined),
    files: () => "the subpath util",
  },
  papaparse: { main: () => bundle("papaparse") },
  mcp: { main: () => mcp },
};

/**
 * @param {string} path
 * @param {string} folder
 * @param {(name: string) => unknown} find
 */
function within(path, folder, find) {
  return path.startsWith(`${folder}/`) ? find(path.slice(folder.length + 1)) : undefined;
}

/**
 * @param {Record<string, unknown>} library
 * @param {string} name
 */
function member(library, name) {
  return Object.hasOwn(library, name) ? library[name] : undefined;
}

/** @param {string} name */
function listed(name) {
  return Object.keys(bundle(name)).join(", ");
}

/** @param {string} path */
function dateFnsFile(path) {
  if (path === "constants" || path === "fp") return bundle(`date-fns-${path}`);
  if (path === "locale") return dateFnsLocales();
  return (
    within(path, "locale", (name) => bundledFile("date-fns-locales", name)) ??
    within(path, "fp", (name) => dateFnsFunction("date-fns-fp", name)) ??
    dateFnsFunction("date-fns", path)
  );
}

/**
 * @param {string} from
 * @param {string} name
 */
function dateFnsFunction(from, name) {
  const found = member(bundle(from), name);
  return found && Object.defineProperty({ [name]: found }, "default", { value: found });
}

function dateFnsLocales() {
  const locales = {};
  for (const tag of Object.keys(bundle("date-fns-locales"))) {
    const get = () => bundledFile("date-fns-locales", tag).default;
    Object.defineProperty(locales, tag.replace("-", ""), { get, enumerable: true });
  }
  return locales;
}

function nodeUrl() {
  const { URL, URLSearchParams } = bundle("url");
  /** @param {string} name */
  const legacy =
    (name) =>
    /** @param {unknown[]} args */
    (...args) =>
      bundle("legacy-url")[name](...args);
  /** @param {unknown} url */
  const format = (url) => (url instanceof URL ? String(url) : legacy("format")(url));
  return { URL, URLSearchParams, parse: legacy("parse"), resolve: legacy("resolve"), format };
}
