// Nested arrays and integers: an edit distance, and the longest Collatz chain.
function distance(a, b) {
  const rows = Array.from({ length: a.length + 1 }, () => new Array(b.length + 1).fill(0));
  for (let i = 0; i <= a.length; i++) rows[i][0] = i;
  for (let j = 0; j <= b.length; j++) rows[0][j] = j;
  for (let i = 1; i <= a.length; i++)
    for (let j = 1; j <= b.length; j++)
      rows[i][j] = Math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
  return rows[a.length][b.length];
}
let longest = 0;
for (let start = 1; start < 3000; start++) {
  let n = start, steps = 0;
  while (n !== 1) { n = n % 2 ? 3 * n + 1 : n / 2; steps++; }
  longest = Math.max(longest, steps);
}
return [distance("kitten on a mat ".repeat(18), "sitting at a table ".repeat(15)), longest];
