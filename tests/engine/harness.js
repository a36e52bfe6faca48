/* exported below, pick, some, same, compared */
let compared = 0;
let state = 20261225;
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const pick = (choices) => choices[below(choices.length)];
const some = (most, make) => Array.from({ length: below(most + 1) }, make);

/** Tells apart what JSON would not: -0, NaN, undefined, holes, BigInts and the order of keys. */
function show(value, depth = 0) {
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || value === null) return `${typeof value} ${Object.is(value, -0) ? "-0" : String(value)}`;
  if (depth > 8) return "deep";
  const members = Reflect.ownKeys(value).map((key) => `${String(key)}: ${show(value[key], depth + 1)}`);
  return `${Object.prototype.toString.call(value)} {${members}}`;
}

function outcome(action) {
  try {
    return show(action());
  } catch (error) {
    return `threw ${error}`;
  }
}

function same(label, fast, stock) {
  const [got, expected] = [outcome(fast), outcome(stock)];
  if (got !== expected) throw new Error(`${label}\n got ${got}\n not ${expected}`);
  compared++;
}
