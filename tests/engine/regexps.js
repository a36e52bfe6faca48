/* global below, pick, some, same */
// An empty lookahead keeps a pattern with libregexp, and its twin is used until it has been translated.
const letters = ["a", "a", "b", "c", "A", "k", " ", "\n", "1", "-", "é", "É", "µ"];
const wide = ["航", "\u2028", "\u3000", "\u212a", "😀"];
const single = () => pick(["a", "a", "b", "K", "é", "航", ".", "\\s", "\\S", "\\d", "\\w", "[a-c]", "[^a]", "[^]", "[é-航]", "[]"]);
const quantifier = () => pick(["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "*?", "+?", "??"]);
const choice = (depth) => [sequence(depth), ...some(below(3), () => sequence(depth))].join("|");
const sequence = (depth) => some(3, () => term(depth)).join("");
const term = (depth) =>
  pick([
    () => single() + quantifier(),
    () => single() + quantifier(),
    () => (depth ? `(${pick(["", "?:"])}${choice(depth - 1)})${pick(["", "", "*", "+", "?", "*?"])}` : single()),
    () => pick(["^", "$", "\\b", "\\B", `(?=${single()})`, `(?!${single()})`, "(?:\\1)"]),
  ])();
const warm = (regexp) => {
  for (let call = 0; call < 100; call++) regexp.test("");
  return regexp;
};

for (let round = 0; round < 1500; round++) {
  const [source, flags] = [`${pick(["()", "(a)?"])}(?:${choice(2)})`, pick(["", "", "g", "gi", "gm", "gs", "giu", "y", "my"])];
  const [hot, stock] = [warm(new RegExp(source, flags)), new RegExp(`(?=)${source}`, flags)];
  for (let call = 0; call < 6; call++) {
    const alphabet = call % 3 ? letters : [...letters, ...wide];
    const [text, lastIndex] = [some(7, () => pick(alphabet)).join(""), below(4)];
    const run = (regexp) => [Object.assign(regexp, { lastIndex }).exec(text), regexp.lastIndex, text.match(regexp)];
    same(`/${source}/${flags} on ${JSON.stringify(text)} from ${lastIndex}`, () => run(hot), () => run(stock));
  }
}

const long = `${"ab".repeat(2000)}c`;
same("too many choices", () => warm(/(?:(a)|[ab])*c/).exec(long), () => /(?=)(?:(a)|[ab])*c/.exec(long));

// What was compiled is kept by its source and its flags.
for (const flags of ["", "i", "", "i"]) {
  for (const source of ["a-b", "c-d"]) same(source, () => new RegExp(source, flags).test("A-B"), () => flags === "i" && source === "a-b");
}
