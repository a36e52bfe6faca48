import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { completionPath } from "@codemirror/lang-javascript";
import type { Tool } from "../model";

const GLOBALS = `ALL_TOOLS api console describeNamespace describeTool exit fetch image load models parallel require
  searchTools store text tools variables`.split(/\s+/);

/** How a script spells a tool. Its key tells a renamed tool, whose `name` is still the original. */
function pathOf({ name, key }: Tool): string[] {
  const [backend = "", ...groups] = name.split(".").map((part) => part.replace(/[^\p{ID_Continue}$]/gu, "_"));
  const own = key.slice(`mcp__${backend}__`.length);
  return [backend, ...(groups.join("_") === own ? groups : [own])];
}

export const completeNames =
  (tools: () => Tool[]): CompletionSource =>
  (context) => {
    const typed = completionPath(context);
    if (!typed || !(typed.path.length || typed.name || context.explicit)) return null;
    const path = typed.path[0] === "tools" ? typed.path.slice(1) : typed.path;
    const options = new Map<string, Completion>(typed.path.length ? [] : GLOBALS.map((label) => [label, { label }]));
    for (const tool of tools()) {
      const spelled = pathOf(tool);
      const label = spelled[path.length];
      if (!label || path.some((part, index) => part !== spelled[index])) continue;
      const isTool = spelled.length === path.length + 1;
      options.set(label, isTool ? { label, detail: tool.read_only ? "" : "write", info: tool.declaration } : { label });
    }
    return {
      from: context.pos - typed.name.length,
      options: [...options.values()],
      validFor: /^[\p{ID_Continue}$]*$/u,
    };
  };
