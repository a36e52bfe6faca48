/* global below, pick, some, same */
// A reviver or a replacer, even one that changes nothing, sends the work to the stock code.
const keep = (_, value) => value;
const digits = (most) => `${1 + below(9)}${some(most, () => below(10)).join("")}`;
const number = () =>
  `${pick(["", "-"])}${below(4) ? digits(pick([2, 9, 20])) : 0}${pick(["", `.${some(2, () => 0).join("")}${digits(pick([2, 16]))}`])}${pick(["", "", "", "e3", "E-7", "e+400"])}`;
const pieces = ["a", "word ", "sixteen letters..", "longer than a block ".repeat(4), "é", "航空", "😀", "\\n", '\\"', "\\\\", "\\/", "\\u0000", "\\u00e9", "\\ud83d", "\\ude00", "\x7f"];
const string = () => `"${some(4, () => pick(pieces)).join("")}"`;
const key = () => (below(5) ? pick(['"id"', '"name"', '"a"', '"\\u0061"', '"7"', '"4294967294"', '"__proto__"', '""', '"toJSON"']) : string());
const space = () => (below(200) ? pick(["", "", "", " ", "\r\n\t"]) : " ".repeat(70));
const document = (depth) =>
  space() +
  pick([
    () => `[${some(6, () => document(depth - 1))}${space()}]`,
    () => `{${some(4, () => `${space()}${key()}${space()}:${document(depth - 1)}`)}${space()}}`,
    number,
    string,
    () => pick(["null", "true", "false"]),
  ].slice(depth ? 0 : 2))() +
  space();

for (let round = 0; round < 1500; round++) {
  const text = round % 100 ? document(3) : `[${Array.from({ length: 200 }, () => document(2))}]`;
  same(text, () => JSON.parse(text), () => JSON.parse(text, keep));

  const at = below(text.length + 1);
  const broken = text.slice(0, at) + pick(["", ",", "]", "}", '"', "\\", "0", ".", "e", "-", "\n", "\0"]) + text.slice(at + below(3));
  same(broken, () => JSON.parse(broken), () => JSON.parse(broken, keep));

  const odd = pick([1, 1, 1, undefined, 2n ** 70n, NaN, new Date(0), Array(2), () => 1, Object.create(null), { [Symbol()]: 1 }]);
  const value = { parsed: JSON.parse(text), odd, list: [odd] };
  const indent = pick([undefined, 0, 2, 20, "\t"]);
  same(text, () => JSON.stringify(value, null, indent), () => JSON.stringify(value, keep, indent));
}
