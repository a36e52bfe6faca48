// JavaScript's built-ins as they are before any script runs. A script may replace them and still call its tools, so the
// core of the prelude uses these copies, and loops by index where an iterator could have been tampered with.

export const { create, defineProperty, getOwnPropertyDescriptor, keys } = Object;
export const { isArray } = Array;
export const { apply } = Reflect;
export const { stringify } = JSON;
export const { Error, Promise, Proxy, Set, String, TypeError, Uint8Array } = globalThis;

/**
 * A method as a function that takes its receiver first.
 * @type {(method: Function) => (receiver: any, ...args: any[]) => any}
 */
export const unbind = Function.prototype.bind.bind(Function.prototype.call);

/**
 * @param {object} prototype
 * @param {PropertyKey} name
 */
export const getter = (prototype, name) =>
  unbind(/** @type {Function} */ (getOwnPropertyDescriptor(prototype, name)?.get));

export const isPrototypeOf = unbind(Object.prototype.isPrototypeOf);
export const slice = unbind(String.prototype.slice);

const errorPrototype = Error.prototype;

/**
 * @param {unknown} value
 * @returns {value is Error}
 */
export const isError = (value) => isPrototypeOf(errorPrototype, value);

/**
 * A collection whose methods are its own, and so out of a script's reach.
 * @template {object} T
 * @param {T} collection
 * @returns {T}
 */
export function withOwnMethods(collection) {
  return Object.defineProperties(collection, Object.getOwnPropertyDescriptors(Object.getPrototypeOf(collection)));
}

/**
 * @template T
 * @param {readonly T[]} items
 * @param {T} last
 */
export function appended(items, last) {
  const copy = [];
  for (let i = 0; i < items.length; i++) copy[i] = items[i];
  copy[items.length] = last;
  return copy;
}
