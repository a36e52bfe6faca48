// Pi's own codemode tool and MCP wrapper, with no agent around them.

import { INSTRUCTIONS, TOOLS, callTool } from "./backend.mjs";
// The package exports these only as parts of an agent session.
import { executeCodemode } from "./node_modules/@earendil-works/pi-coding-agent/dist/extensions/codemode/execute.js";
import { createMcpToolDefinition } from "./node_modules/@earendil-works/pi-coding-agent/dist/extensions/mcp/tools.js";

const namespace = { name: "mcp__dev-desk", aliases: ["dev-desk"], instructions: INSTRUCTIONS };
const tools = TOOLS.map((tool) =>
  createMcpToolDefinition({ server: "dev-desk", tool, name: `${namespace.name}__${tool.name}`, namespace, getClient: () => ({ callTool }) }),
);

async function executeTool(name, args) {
  const result = await tools.find((tool) => tool.name === name).execute("call", args);
  return { toolCall: { id: "call" }, result, isError: result.isError === true };
}

/** A function that runs scripts, which share a store. */
export function piSession() {
  const branch = [];
  const context = { tools, executeTool, sessionManager: { getBranch: () => branch } };
  const options = {
    appendEntry: (customType, data) => branch.push({ type: "custom", customType, data }),
    getToolNamespace: () => namespace,
  };
  // An agent turns what the tool throws into a failed result.
  return (code) =>
    executeCodemode("script", { code }, undefined, undefined, context, options).catch((error) => ({
      content: [{ type: "text", text: "Script failed\nWall time 0.0 seconds\nOutput:\n" }, { type: "text", text: `Script error:\n${error.message}` }],
      isError: true,
    }));
}
