// What loading a catalog costs, from 1,000 to 10,000 tools. Usage: node bench/catalog.mjs EXECUTABLE (on Linux)
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const TOKEN = "bench-0123456789abcdef";
const range = (count) => Array.from({ length: count }, (_, n) => n);

function openapi(count, folder) {
  const schema = { type: "object", properties: { id: { type: "integer" }, title: { type: "string" } } };
  const operation = (n) => ({
    operationId: `report_${n}`,
    summary: `Fetch the stored report number ${n}`,
    parameters: [{ name: "page", in: "query", schema: { type: "integer" } }],
    responses: { 200: { description: "", content: { "application/json": { schema } } } },
  });
  const paths = Object.fromEntries(range(count).map((n) => [`/reports/${n}`, { get: operation(n) }]));
  writeFileSync(join(folder, "spec.json"), JSON.stringify({ openapi: "3.1.0", paths }));
  return `[backends.b]\nkind = "openapi"\nspec = "spec.json"\nbase_url = "http://b.invalid"`;
}

const CONFIGS = {
  "OpenAPI operations": openapi,
  "mock tools": (count) => `[backends.b]\nkind = "mock"\n${range(count).map((n) => `tools.report_${n}.echo = true\n`).join("")}`,
  tenants: (count) => range(count).map((n) => `[tenants.t${n}]\ntokens = ["token-${n}"]\nallow = ["*"]\n`).join(""),
};

/** CPU time and peak memory of a service that has started and answered one search. */
async function cost(configure, count) {
  const folder = mkdtempSync(join(tmpdir(), "cordon-bench-"));
  const config = join(folder, "cordon.toml");
  writeFileSync(config, `${configure(count, folder)}\n[tenants.bench]\ntokens = ["${TOKEN}"]\nallow = ["*"]`);
  const words = ["serve", "--config", config, "--listen", "127.0.0.1:0"];
  const server = spawn(process.argv[2], words, { stdio: ["ignore", "pipe", "ignore"] });
  const [url] = /http:\S+/.exec((await once(server.stdout, "data"))[0]);
  const search = () => fetch(`${url}/v1/tools?query=report&limit=1`, { headers: { authorization: `Bearer ${TOKEN}` } });
  // A search goes on without a backend that is slow to list its tools, as one is on a busy machine.
  let found = 0;
  for (let tries = 0; tries < (configure === CONFIGS.tenants ? 1 : 60) && !found; tries++) {
    if (tries) await setTimeout(1000);
    found = (await (await search()).json()).tools.length;
  }
  const read = (file) => readFileSync(`/proc/${server.pid}/${file}`, "utf8");
  const threads = readdirSync(`/proc/${server.pid}/task`);
  const ms = threads.reduce((sum, thread) => sum + parseInt(read(`task/${thread}/schedstat`)) / 1e6, 0);
  const mb = /VmHWM:\s*(\d+)/.exec(read("status"))[1] / 1024;
  server.kill();
  await once(server, "exit");
  rmSync(folder, { recursive: true });
  if (!found && configure !== CONFIGS.tenants) throw new Error("the tools did not load");
  return `${ms.toFixed(0)} ms, ${mb.toFixed(0)} MB`;
}

await cost(openapi, 1); // Compiles the engine, if that is still to do.
const rows = {};
for (const [name, configure] of Object.entries(CONFIGS)) {
  rows[name] = {};
  for (const count of [1, 1000, 2500, 5000, 10_000]) rows[name][count] = await cost(configure, count);
}
console.table(rows);
