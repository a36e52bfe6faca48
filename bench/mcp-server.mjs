// An MCP server whose one answer is written out in advance, so that the time measured is cordon's.
import { createInterface } from "node:readline";
import { flights } from "./peers.mjs";

const results = {
  initialize: JSON.stringify({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "flights", version: "1" },
  }),
  "tools/list": JSON.stringify({
    tools: [{ name: "flights", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }],
  }),
  "tools/call": Buffer.from(
    process.argv[2] === "text"
      ? JSON.stringify({ content: [{ type: "text", text: flights }] })
      : `{"content":[],"structuredContent":${flights}}`,
  ),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  const rest =
    method in results ? ['"result":', results[method]] : ['"error":{"code":-32601,"message":"No such method"}'];
  for (const part of [`{"jsonrpc":"2.0","id":${JSON.stringify(id)},`, ...rest, "}\n"]) process.stdout.write(part);
}
