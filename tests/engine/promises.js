/* global pick, some, same */
// A subclass has to be given real functions to resolve and reject with. Each chain must settle alike, and as soon.
class Subclass extends Promise {}
const handlers = [
  () => undefined,
  () => (value) => [value],
  () => (value) => { throw value; },
  () => (value) => ({ then: (resolve, reject) => (resolve(value), reject("late")) }),
  () => () => ({ get then() { throw "no then"; } }),
  (Kind) => (value) => Kind.reject(value),
  (_, last) => last,
];

async function follow(Kind, start, links) {
  let promise = Kind[start]("first"), ended;
  for (const link of links) {
    const next = promise.then(...link.map((handler) => handler(Kind, () => next)));
    promise = next;
  }
  promise.then((value) => (ended = ["value", value]), (reason) => (ended = ["reason", String(reason)]));
  for (let turns = 0; turns < 50; turns++) if ((await null, ended)) return [turns, ended];
  throw new Error("it never settled");
}

for (let round = 0; round < 1000; round++) {
  const [start, links] = [pick(["resolve", "reject"]), some(4, () => [pick(handlers), pick(handlers)])];
  const [fast, stock] = [await follow(Promise, start, links), await follow(Subclass, start, links)];
  same(`${start} ${links}`, () => fast, () => stock);
}
