/* global below, pick, some, same */
// Each random function is compiled twice. One twin is called until it is hot, and the other only once.
const exported = [];
const values = [
  ...[0, -0, 1, -1, 2, 3, 31, 0.5, -7.25, 2147483647, -2147483648, 4294967296, 2 ** 53, 1e300, NaN, Infinity].map((n) => () => n),
  ...["", "a", "ab", "1", "x", "é", "航空", true, false, null, undefined, 5n].map((value) => () => value),
  () => [1, 2.5, "s"],
  () => Object.freeze([1, 2]),
  () => new Uint8Array([1, 2, 3]),
  () => new Float64Array([0.5, NaN]),
  () => Object.defineProperty(new Int8Array(2), "length", { value: 7 }),
  () => new (class extends Uint8Array { get length() { return 9; } })(2),
  () => ({ x: 1, a: "own" }),
  () => Object.create({ x: "inherited" }),
  () => ({ n: 0, get x() { return this.n++; }, set x(value) { this.n = value; } }),
  () => "long ".repeat(200),
  () => Object.assign([], { 2: "sparse", x: 1 }),
  () => Object.create(Object.freeze({ x: "fixed" })),
  () => new Proxy([], {}),
  () => function Made() {},
  () => class { static [Symbol.hasInstance](value) { return value === 1; } },
  () => Symbol.iterator,
  ...[() => exported, () => unready].map((get) => () => Object.defineProperty({}, "x", { get })),
  () => (function () { return arguments; })(1, "b"),
  () => new Function("a", "a = 2; return arguments")(1, "b"),
];
const binary = "+ + + - * / % & | ^ << >> >>> < <= > >= == != === !== && || ?? instanceof in".split(" ");
const variable = () => pick(["a", "b", "c", "l", "v", "outer", "late"].slice(0, below(30) ? 6 : 7));
const place = () => pick([variable, variable, variable, () => `${variable()}.x`, () => `${variable()}[${atom()}]`])();
const atom = () => (below(3) ? variable() : pick(["0", "1", "-1", "2", "0.5", "'x'", "''", "null", "undefined", "true"]));
const expression = (depth = 2) => {
  const inner = () => (depth && below(2) ? `(${expression(depth - 1)})` : atom());
  return pick([
    () => `(${inner()}) ${pick(binary)} ${inner()}`,
    () => `${inner()} ${pick(binary)} ${inner()}`,
    () => `${pick(["-", "+", "~", "!", "typeof"])} ${inner()}`,
    () => `${inner()} ? ${inner()} : ${inner()}`,
    () => `${place()} ${pick(["=", "+=", "-=", "*=", "??=", "|="])} ${inner()}`,
    () => pick([`${place()}++`, `--${place()}`, `${variable()}[${variable()}++]`, `${variable()}[--${variable()}]`]),
    () => `${variable()} ${pick(["+", "*", "<"])} (${atom()} + (${variable()} = ${inner()}) + first(${atom()}, ${atom()}, ${inner()}))`,
    () => `(${inner()} ${pick(["&&", "||"])} ${inner()}) ${pick(["&&", "||"])} ${inner()}`,
    () => `${variable()}${pick([".x", "?.x", ".length", `[${inner()}]`, `.push?.(${inner()})`, `.charCodeAt?.(${inner()})`])}`,
    () => `${pick(["first", "sum", "Math.min", "Math.max", "Math.floor", "all", "new Pair"])}(${some(3, inner)})`,
    () => `typeof ${inner()} ${pick(["==", "!=="])} '${pick(["function", "undefined", "object", "string", "symbol", "1"])}'`,
    () => `${pick([inner(), `new Pair(${inner()})`])} instanceof ${pick(["Pair", "Object", "Array"])}`,
    () => pick([`Pair.${pick(["read", "has"])}(${pick([atom(), `new Pair(${atom()})`])})`, `count(${some(3, inner)})`]),
    () => `[${some(2, inner)}]`,
    () => `({ x: ${inner()} })`,
    () => pick([`[${inner()}, ...${atom()}, ${atom()}]`, `all(...${atom()}, ${inner()})`, `new Pair(...${atom()})`]),
    () => pick([`({ ...${inner()} })`, `({ x: 0, ...${atom()}, [${atom()}]: ${inner()} })`]),
    () => `\`\${${inner()}}-\${${inner()}}\``,
  ])();
};
const statement = () =>
  pick([
    () => `${expression()};`,
    () => `${place()} = ${expression()};`,
    () => `if (${expression()}) { const k = ${expression()}; log.push(k); } else ${place()}++;`,
    () => `for (const item of [${some(2, atom)}]) { let k = item; ${variable()} += k; if (${atom()}) break; }`,
    () => `{ const [p, q = 1] = ${variable()}, { x } = ${variable()}; log.push(p, q, x); }`,
    () => `{ const { x, ...rest } = ${variable()}; for (const key in rest) log.push(key, rest[key]); }`,
    () => `{ const named = (p, q) => ${atom()}; log.push(named.name, named.length, Reflect.ownKeys(named), named()); }`,
    () => `switch (${atom()}) { case 1: let s = ${atom()}; case 0: log.push(${pick(["s", `s = ${atom()}`, "s++", "s + first(1)"])}); }`,
    () => `for (let turn = 0; turn < 2; turn++) { if (turn && ${atom()}) log.push(k + first(1)); let k = ${atom()}; log.push(k - first(k)); }`,
    () => `try { let k = ${atom()}; v = k + (${expression(1)}); } finally { log.push(v + first(l)); }`,
    () => `log.push((() => ${expression(1)})());`,
  ])();

const helpers = "const first = (x) => x, sum = (x, y) => x + y, all = (...xs) => xs;"
  + "function count(x) { x = 0; return [...arguments]; }"
  + "class Pair { #y = 1; constructor(x) { this.x = x; } static read(pair) { return pair.#y; } static has(pair) { return #y in pair; } }";
for (let program = 0; program < 250; program++) {
  const body = [0, 1, 2, 3].map(() => `try { ${statement()} } catch (error) { log.push(String(error)); }`).join("\n");
  const mode = pick(["", "'use strict';"]);
  const make = new Function(`${mode} ${helpers} let outer;
    return function (a, b, c) { const log = []; let l = b; var v = c; outer = a; ${body} let late = 1; return [log, a, b, c, l, v, outer]; }`);
  const compileAgain = () => new Function(`return ${make}`)()();
  const hot = make();
  for (let call = 0; call < 80; call++) hot(1, 2, 3);
  for (let call = 0; call < 8; call++) {
    const inputs = [pick(values), pick(values), pick(values)];
    const run = (twin) => twin(...inputs.map((input) => input()));
    same(`${mode} ${body}\n with ${inputs.map((input) => String(input()).slice(0, 20))}`, () => run(hot), () => run(compileAgain()));
  }
}
const unready = 0;
