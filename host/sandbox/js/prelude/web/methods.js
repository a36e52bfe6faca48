/**
 * Adds or replaces methods so that they behave like built-in ones: writable, and not listed.
 * @param {object} target
 * @param {Record<string, unknown>} methods
 */
export function defineMethods(target, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: false });
  }
}
