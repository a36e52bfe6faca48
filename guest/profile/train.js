// What the compiler is told that scripts do. It treats code that this never reaches as cold, so breadth matters more
// than likeness to any one script. The benchmark's workloads are left out on purpose.
/* global source */

const below = ((state) => (limit) => (state = (state * 16807) % 2147483647) % limit)(7);
const pick = (choices) => choices[below(choices.length)];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const two = (number) => String(number).padStart(2, "0");
const WORDS = "open closed draft urgent billing export login Zürich 北京 上海 refund invoice delay São Paulo".split(" ");
const sentence = (length) => times(length, () => pick(WORDS)).join(" ");

const ticket = (id) => ({
  id,
  key: `SUP-${id}`,
  status: pick(["open", "closed", "draft"]),
  city: pick(WORDS),
  title: below(8) ? `ticket number ${below(9000)} of queue ${below(9)}` : `${sentence(6)}\n"quoted"`,
  created_at: `2025-${two(1 + below(12))}-${two(1 + below(28))}T${two(below(24))}:${two(below(60))}:00Z`,
  owner: below(5) ? { login: `user${below(40)}`, email: `user${below(40)}@example.org`, admin: !below(9) } : null,
  labels: times(below(4), () => pick(WORDS)),
  lines: times(1 + below(4), (line) => ({ sku: `SKU-${id}-${line}`, count: below(20), price: below(1e4) / pick([1, 1, 100]) })),
});

function json(tickets) {
  const [compact, indented] = [JSON.stringify({ tickets }), JSON.stringify(tickets.slice(0, 300), null, 2)];
  for (let round = 0; round < 8; round++) JSON.parse(compact);
  JSON.parse(indented);
  for (const each of tickets) JSON.parse(JSON.stringify(each.owner));
  JSON.parse(JSON.stringify(tickets.slice(0, 100), (_, value) => value ?? undefined), (_, value) => value);
}

function records(tickets) {
  const cost = ({ lines }) => lines.reduce((sum, { count, price }) => sum + count * price, 0);
  const open = tickets.filter((t) => t.status === "open" && t.owner?.login !== "user1" && !t.labels.includes("draft"));
  const rows = open.map(({ lines, ...rest }) => ({ ...rest, most: Math.max(...lines.map((line) => line.price)) }));
  rows.sort((a, b) => b.most - a.most || (a.key < b.key ? -1 : 1));
  const [byStatus, byOwner, seen] = [{}, new Map(), new Set()];
  for (const each of tickets) {
    (byStatus[each.status] ??= []).push(each.id);
    const login = each.owner ? each.owner.login : "nobody";
    byOwner.set(login, (byOwner.get(login) || 0) + cost(each));
    each.labels.forEach((label) => seen.has(label) || seen.add(label));
    if (each.lines.some((line) => line.count > 18) || each.lines.every((line) => line.price < 5)) seen.add(each.id);
    each.first = each.lines.find((line) => line.count >= 10)?.sku ?? each.lines.findIndex((line) => !line.count);
  }
  for (const each of rows) {
    for (const key in each) if (typeof each[key] === "string" && Object.hasOwn(each, key)) seen.delete(each[key]);
    Object.assign({}, Object.fromEntries(Object.entries(each).filter(([, value]) => Array.isArray(value))));
    Object.keys(each).concat(Object.values(each)).slice(1).reverse().indexOf("id");
  }
  const lines = tickets.flatMap((each) => each.lines.map((line) => [each.key, line.count])).flat();
  for (const [login, total] of byOwner) lines.unshift(login, Math.round(total));
  while (lines.length > 5000) lines.splice(-3, 2).at(lines.pop() ? 0 : -1);
  return [Object.groupBy(tickets, (t) => t.city), [...seen].sort(), [...byOwner.values()].toSorted((a, b) => a - b)];
}

function text(tickets) {
  let report = "";
  for (const { key, title, created_at, owner, lines } of tickets) {
    const [day, time] = created_at.split("T");
    const date = new Date(created_at);
    const hours = parseInt(time.slice(0, 2), 10) + Number(day.substring(5, 7)) + parseFloat(`${lines[0].price}`);
    report += `${key.toLowerCase().padEnd(10)}\t${title.trim().replaceAll("\n", " ")}\t${hours.toFixed(2)}\t`;
    report += (owner?.email.endsWith(".org") ? owner.email.replace("@", " at ").toUpperCase() : "-".repeat(3)) + "\n";
    if (title.startsWith("ticket") && title.includes("queue 1") && title.indexOf("of") < title.lastIndexOf(" ")) {
      report += `${new Date(date.getTime() + date.getUTCDay() * 864e5).toISOString()}\t${date.getHours()}\n`;
    }
  }
  const counts = Object.create(null);
  for (const line of report.split("\n")) {
    const cells = line.split("\t").map((cell) => cell.trim());
    const { groups } = /^(?<project>[a-z]+)-(?<id>\d+)\s/.exec(line) ?? {};
    if (groups && /\d\.\d\d$/.test(cells[2])) counts[groups.project + cells[0].charAt(4)] = cells.join(",");
    for (const word of line.split(/\W+/)) counts[word] = (counts[word] ?? 0) + 1;
    line.replace(/(\w+) at (\w+)/gi, "$2/$1").replace(/\b[a-z]/g, (first) => first.toUpperCase());
    [...line.slice(0, 40).matchAll(/\d+/g)].map(([digits]) => +digits).concat(line.match(/[A-Z]{2,}/g) ?? []);
  }
  let hash = 0;
  for (let at = 0; at < 50_000; at++) hash = (Math.imul(hash, 33) ^ report.charCodeAt(at)) + (report[at] === " " ? 1 : 0);
  for (const character of report.slice(0, 5000)) hash ^= encodeURIComponent(character).length;
  return hash.toString(16);
}

class Heap {
  #items = [];

  constructor(isBefore) {
    this.isBefore = isBefore;
  }

  get size() {
    return this.#items.length;
  }

  push(item) {
    const items = this.#items;
    for (let at = items.push(item) - 1, up; at > 0 && this.isBefore(items[at], items[(up = (at - 1) >> 1)]); at = up) {
      [items[at], items[up]] = [items[up], items[at]];
    }
  }

  *[Symbol.iterator]() {
    yield* this.#items;
  }
}

class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }

  distanceTo(other) {
    return Math.sqrt((this.x - other.x) ** 2 + Math.pow(this.y - other.y, 2));
  }
}

class Place extends Point {
  constructor(x, y, ...names) {
    super(x, y);
    this.names = names;
  }
}

function algorithms() {
  const heap = new Heap((a, b) => a.x < b.x);
  for (let i = 0; i < 4000; i++) heap.push(new (i % 4 ? Point : Place)(Math.sin(i) * 50, below(1000) / 3, "a"));
  let total = heap.size;
  for (const point of heap) total += point instanceof Place ? point.distanceTo({ x: 0, y: 0 }) : Math.floor(point.y);

  const [best, grid] = [new Int32Array(2000), times(120, () => new Array(120).fill(1))];
  for (let weight = 3; weight < 90; weight++) {
    for (let room = best.length - 1; room >= weight; room--) best[room] = Math.max(best[room], best[room - weight] + (weight % 7));
    for (let room = 0; room < best.length; room += 2) total += best[room] & 1;
  }
  for (let y = 1; y < grid.length; y++) {
    for (let x = 1; x < grid.length; x++) grid[y][x] = (grid[y - 1][x] + grid[y][x - 1] * 1.5) % 1009;
  }
  const choose = (n, k) => (k === 0 || k === n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k));
  const subsets = ([first, ...rest]) => (first === undefined ? [[]] : subsets(rest).flatMap((s) => [s, [first, ...s]]));
  const counter = (count) => () => count++;
  for (let i = 0; i < 5000; i++) {
    switch (i & 3) {
      case 0: total += counter(i).call(null); break;
      case 1: total -= Math.abs(Math.min.apply(null, [i, -i])); break;
      default: total += Number.isInteger(i / 8) ? Number(BigInt(i) * 3n) : Math.ceil(i / 7);
    }
  }
  return total + choose(18, 8) + subsets(times(11, Number)).length;
}

// As libraries are written: constructors with defaults on their prototypes, loose tests of types, and sparse arrays.
function Link(value) {
  this.value = value;
  if (arguments.length > 1) this.next = arguments[1];
}
Link.prototype.value = Link.prototype.next = null;

const bundled = Object.defineProperty({}, "pick", { get: () => pick });

function library(tickets) {
  for (var { key: id, created_at } of tickets) {
    var stamp = new Date(created_at), marks = bundled.pick(["-", "\\d"]), at = 0;
    last = (id && stamp.getMonth() + stamp.getDate()) || id[at++] + id[++at] + at;
    last = new RegExp(`(${marks})\\1*|^x`).exec(id) && typeof last === "number" && id.match(/\d/);
  }
  var list = null, sparse = [], kinds = { object: 0, string: 0, number: 0 }, last;
  var note = (value) => (last = typeof value == "function" || typeof value === "undefined" ? value : kinds[typeof value]++);
  for (var i = tickets.length; i--; ) sparse[i] = i;
  for (var ticket of tickets) {
    for (var key in ticket) if (ticket[key] != null && key in ticket) list = new Link(ticket[key], list);
  }
  for (i = 0; list != null; list = list.next, i++) {
    if (list instanceof Link && !(list.value instanceof Array)) note(list.value);
    sparse[i % 999] = sparse[i % 777] ^ (last == i);
  }
}

async function calls() {
  const call = (input) => new Promise((resolve, reject) => (input.n % 50 ? resolve(input) : reject(new Error("no"))));
  const tools = new Proxy({}, { get: () => call });
  for (let n = 0; n < 3000; n++) {
    try {
      await (n % 10 ? tools.get({ n }) : Promise.all([1, 2, 3].map(async (k) => (await tools.get({ n: n + k })).n)));
    } catch (error) {
      await Promise.allSettled([Promise.resolve(error.message).then(String)]);
    }
  }
}

const tickets = times(3000, ticket);
for (let round = 0; round < 3; round++) for (const train of [json, records, text, algorithms, library]) train(tickets);
for (let round = 0; round < 40; round++) new Function(source);
await calls();
