/**
 * The engine's own.
 * @type {new (message: string, name: string) => Error}
 */
export const DOMException = /** @type {any} */ (globalThis).DOMException;
