// Regular expressions: write a 4,000-line log, parse it, and count its words.
const levels = ["INFO", "WARN", "ERROR", "DEBUG"];
let text = "";
for (let i = 0; i < 4000; i++) {
  text += `2026-06-${String(1 + (i % 28)).padStart(2, "0")} ${levels[(i * 7) % 4]} GET /api/v1/items/${i % 211} took ${((i * 37) % 900 / 7).toFixed(1)}ms user=u${i % 53}\n`;
}
const byUser = {};
for (const line of text.trim().split("\n")) {
  const match = line.match(/^(\S+) (\w+) GET (\S+) took ([\d.]+)ms user=(\w+)$/);
  if (!match) continue;
  const [, day, level, path, ms, user] = match;
  (byUser[user] ??= []).push({ day, level: level.toLowerCase(), path: path.replace(/\d+$/, ":id"), ms: parseFloat(ms) });
}
const words = {};
for (const word of text.split(/\s+/)) words[word] = (words[word] || 0) + 1;
const report = Object.entries(byUser).map(([user, rows]) => ({ user, errors: rows.filter((r) => r.level === "error").length, mean: +(rows.reduce((s, r) => s + r.ms, 0) / rows.length).toFixed(2) }));
report.sort((a, b) => b.mean - a.mean || (a.user < b.user ? -1 : 1));
return [report[0], Object.keys(words).sort().length, JSON.stringify(byUser, null, 2).length];
