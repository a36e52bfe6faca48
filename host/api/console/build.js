// Bundles src/ into dist/, with the licences of all that goes in. With --check, fails if dist/ is not that already.
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

process.chdir(import.meta.dirname);

const { outputFiles, metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/styles/index.css", out: "console" },
  ],
  absWorkingDir: import.meta.dirname,
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  metafile: true,
  write: false,
});

/** @param {string} folder */
function notice(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `## ${name} ${version}\n\n\`\`\`\n${readFileSync(`${folder}/${licence}`, "utf8").trim()}\n\`\`\`\n`;
}

const folders = Object.keys(metafile.inputs).flatMap(
  (input) => input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = ["# Packages in the console\n", ...[...new Set(folders)].sort().map(notice)].join("\n");

for (const { path, text } of [...outputFiles, { path: "NOTICES.md", text: notices }]) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    throw new Error(`${path} is stale: run \`npm run build\` in ${import.meta.dirname}`);
  }
}
