// The `filter` workload, with its megabyte coming from a mock, an MCP server and an HTTP API.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { ECHO, serve, tenant } from "./cordon.mjs";
import { flights } from "./peers.mjs";
import { medians, workloads } from "./timing.mjs";

/** @param {import("./main.mjs").Report} report */
export default async function (report) {
  const body = Buffer.from(flights);
  const api = createServer((_, response) => response.setHeader("content-type", "application/json").end(body));
  await once(api.listen(0, "127.0.0.1"), "listening");
  const operation = { operationId: "flights", responses: { 200: { description: "Flights" } } };
  const spec = { openapi: "3.1.0", info: { title: "Flights", version: "1" }, paths: { "/": { get: operation } } };
  const mcp = (form) =>
    `kind = "mcp"\ncommand = ${JSON.stringify([process.execPath, join(import.meta.dirname, "mcp-server.mjs"), form])}`;
  const backends = {
    "a mock": `${ECHO}tools.flights = { result_file = "flights.json" }`,
    "MCP over stdio, as structured content": `[backends.b]\nflat = true\n${mcp("structured")}`,
    "MCP over stdio, as text": `[backends.b]\nflat = true\n${mcp("text")}`,
    "OpenAPI over HTTP": `[backends.b]\nflat = true\nkind = "openapi"\nspec = "spec.json"\nbase_url = "http://127.0.0.1:${api.address().port}"`,
  };
  const contestants = {};
  for (const [name, backend] of Object.entries(backends)) {
    contestants[name] = [
      await serve(backend + tenant(), { "flights.json": flights, "spec.json": JSON.stringify(spec) }),
      workloads.filter,
    ];
  }
  for (const [name, ms] of Object.entries(await medians(contestants))) report(`ms for filter, from ${name}`, ms);
  for (const [cordon] of Object.values(contestants)) cordon.close();
  api.close();
}
