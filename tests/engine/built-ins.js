/* global below, pick, some, same */
// One more property makes a regular expression or an array too unusual for the fast paths.
const unusual = (object) => Object.defineProperty(object, "unusual", {});
const terms = ["a", "b", "é", "😀", ".", "\\s", "\\d", "[a-c]", "[^a]", "(a)", "(b|)", "(?:a|\\d)", "(?<n>c)"];
const term = () => (below(6) ? pick(terms) + pick(["", "", "*", "+", "?", "{2}", "+?"]) : pick(["^", "$", "\\b", "(?=a)", "(?<=b)", "|"]));
const word = () => some(8, () => pick(["a", "a", "b", "c", "A", " ", "\n", "1", ",", "é", ...(below(4) ? [] : ["航", "😀"])])).join("");

for (let round = 0; round < 1000; round++) {
  const [source, flags, text] = [some(3, term).join("").replace(/(?<=<n>.*)\?<n>/g, ""), pick(["", "g", "g", "gi", "gm", "gu", "y"]), word()];
  const label = `/${source}/${flags} on ${JSON.stringify(text)}`;
  const uses = [(r) => r.test(text), (r) => r.exec(text), (r) => text.match(r), (r) => text.split(r), (r) => text.replace(r, "-"), (r) => text.replace(r, (...all) => `${all}`), (r) => r.flags];
  for (const use of uses) {
    const run = (regexp) => [use(Object.assign(regexp, { lastIndex: 1 })), regexp.lastIndex];
    same(label, () => run(new RegExp(source, flags)), () => run(unusual(new RegExp(source, flags))));
  }
  // An empty lookahead hides how the pattern starts.
  same(label, () => new RegExp(source, flags).exec(text), () => new RegExp(`(?=)(?:${source})`, flags).exec(text));

  const separator = pick([",", "a", " ", "é"]);
  same(text, () => text.split(separator), () => text.split(separator, 1000));

  const list = some(4, () => [pick(["a", "b", "1", "__proto__"]), word()]);
  for (const use of [Object.fromEntries, (l) => [0, ...l, 1], (l) => l.map(String), (l) => l.slice(1), ([first, ...rest]) => [rest, first]]) {
    same(`${list}`, () => use([...list]), () => use(unusual([...list])));
  }
  const without = ({ a, ...rest }) => [a, { b: 0, ...rest }];
  same(`${list}`, () => without(Object.fromEntries(list)), () => without(new Proxy(Object.fromEntries(list), {})));

  const copy = (source) => Object.assign({ ...source }, { b: 1 });
  same(`${list}`, () => copy(Object.fromEntries(list)), () => copy(new Proxy(Object.fromEntries(list), {})));

  // A Set beside it sends the whole of a value the long way.
  const shared = [{ n: 1 }, [2], new Date(round)];
  const tree = (depth) => depth && below(3)
    ? pick([() => some(3, () => tree(depth - 1)), () => Object.fromEntries(some(3, () => [pick(["a", "7", "b"]), tree(depth - 1)]))])()
    : pick([...shared, -0, 5n, word(), null, undefined]);
  const original = { left: tree(3), right: tree(3), shared };
  if (round % 9 === 0) shared[0].cycle = original;
  const layout = (value, seen = []) => {
    if (typeof value !== "object" || value === null) return value;
    if (seen.includes(value)) return `object ${seen.indexOf(value)}`;
    seen.push(value);
    return [shared.includes(value), String(value.getTime?.()), ...Object.entries(value).flatMap(([key, member]) => [key, layout(member, seen)])];
  };
  same("a clone", () => layout(structuredClone(original)), () => layout(structuredClone([original, new Set()])[0]));

  // A locale sends a comparison to the host.
  const letter = () => (below(3) ? pick([..."aAeEoOlLzZ -1\u0301"]) : String.fromCharCode(0xa0 + below(0xf0)));
  const [stem, latin] = [some(2, letter).join(""), () => some(2, letter).join("")];
  for (const [left, right] of some(8, () => [stem + latin(), stem + latin()])) {
    same(`${left} and ${right}`, () => left.localeCompare(right), () => left.localeCompare(right, "en"));
  }

  // The short way of reading a date takes neither a small `t` nor a space at the end.
  const two = (limit) => `${below(limit)}`.padStart(2, "0");
  const seconds = pick(["", `:${two(62)}`, `:${two(60)}.${below(10 ** below(6))}`]);
  const time = `${two(26)}:${two(62)}${seconds}${pick(["", "Z", `${pick(["+", "-"])}${two(24)}:${two(60)}`])}`;
  const day = `${two(100)}${two(100)}-${two(14)}-${two(33)}`;
  same(`${day}T${time}`, () => Date.parse(`${day}T${time}`), () => Date.parse(`${day}t${time}`));
  same(`${day} ${time}`, () => Date.parse(`${day} ${time}`), () => Date.parse(`${day} ${time} `));
  same(day, () => +new Date(day), () => Date.parse(`${day}t00:00`));

  // The calendar repeats every 400 years, and years of five digits go the long way.
  const moment = below(2932897) * 864e5 + below(864e5);
  const parts = (date) => [date.getFullYear() % 400, date.getDay(), date.toISOString().slice(-20)];
  same(`${moment}`, () => parts(new Date(moment)), () => parts(new Date(moment + 25 * 146097 * 864e5)));
  same(`${moment}`, () => Date.parse(new Date(moment).toISOString()), () => moment);

  // Zeros make a number too long for the short way, and toExponential and long toFixed have none.
  const decimal = `${pick(["", "-"])}${below(10 ** below(10))}.${below(10 ** below(8))}`;
  const padded = decimal.replace(/^-?/, (sign) => sign + "0".repeat(20));
  for (const read of [Number, parseFloat, parseInt]) same(decimal, () => read(decimal), () => read(padded));
  const number = Number(decimal) / pick([1, 1, 7, 8]);
  const significant = (written) => written.replace(/e.*|\D/g, "").replace(/^0+|0+$/g, "");
  same(decimal, () => [Number(`${number}`), significant(`${number}`)], () => [number + 0, significant(number.toExponential())]);
  const decimals = below(7);
  const rounded = (BigInt(Math.abs(number).toFixed(100).replace(".", "")) + 5n * 10n ** BigInt(99 - decimals)) / 10n ** BigInt(100 - decimals);
  const exact = `${rounded}`.padStart(decimals + 1, "0").replace(new RegExp(`(?=\\d{${decimals}}$)`), decimals ? "." : "");
  same(`${number} to ${decimals}`, () => number.toFixed(decimals), () => (number < 0 ? "-" : "") + exact);
}
