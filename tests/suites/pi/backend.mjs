// The MCP server that both sides call. As a program it speaks stdio.

import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = (value) => ({ type: "text", text: value });
const structured = (data) => ({ content: [text(JSON.stringify(data))], structuredContent: data });

const HANDLERS = {
  echo: ["Gives its arguments back", structured],
  slow: ["Waits some milliseconds", async (args) => structured(await setTimeout(args.ms, args))],
  "list-issues": ["Open bug reports of a repository", () => structured({ issues: [{ id: 1, votes: 9 }, { id: 2, votes: 2 }] })],
  lines: ["Two blocks of prose", () => ({ content: [text("one"), text("two")] })],
  refuse: ["Always says no", () => ({ content: [text("no such thing")], isError: true })],
  chart: ["Draws a picture", () => ({ content: [{ type: "image", data: PIXEL, mimeType: "image/png" }] })],
};

export const INSTRUCTIONS = "Dates are in UTC.";
export const TOOLS = Object.entries(HANDLERS).map(([name, [description]]) => ({
  name,
  description,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
}));
export const callTool = async (name, args) => HANDLERS[name][1](args);

const METHODS = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "dev-desk", version: "1" },
    instructions: INSTRUCTIONS,
  }),
  "tools/list": () => ({ tools: TOOLS }),
  "tools/call": (params) => callTool(params.name, params.arguments),
};

if (import.meta.main) {
  createInterface(process.stdin).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const answer = METHODS[method] ? { result: await METHODS[method](params) } : { error: { code: -32601, message: method } };
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
  });
}
