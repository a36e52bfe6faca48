/**
 * The ways to list what `Headers` and `FormData` hold.
 * @template Value
 */
export class Pairs {
  #list;

  /** @param {() => [string, Value][]} list */
  constructor(list) {
    this.#list = list;
  }

  entries() {
    return this.#list().values();
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /**
   * @param {(value: Value, name: string, pairs: this) => void} visit
   * @param {unknown} [self]
   */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}
