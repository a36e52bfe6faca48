// Closures, sorting, recursion, Map and Set, destructuring and a generator.
let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const numbers = Array.from({ length: 10000 }, () => Math.floor(random() * 1e6));
const sorted = [...numbers].sort((a, b) => a - b);
const adder = (n) => (x) => x + n;
let total = 0;
for (let i = 0; i < 30000; i++) total = adder(i)(total) % 1000003;
const tree = (depth) => (depth ? { left: tree(depth - 1), right: tree(depth - 1) } : null);
const size = (node) => (node ? 1 + size(node.left) + size(node.right) : 0);
const seen = new Set(), counts = new Map();
for (const n of numbers) { seen.add(n % 5003); counts.set(n % 97, (counts.get(n % 97) ?? 0) + 1); }
let [x, y] = [0, 1];
for (let i = 0; i < 20000; i++) [x, y] = [y, (x + y) % 1000];
function* evens(n) { for (let i = 0; i < n; i += 2) yield i; }
for (const n of evens(20000)) total += n;
return [sorted[5000], total, size(tree(14)), seen.size, counts.get(5), x, numbers.map((n) => n * 2).filter((n) => n % 3).reduce((a, b) => a + b)];
