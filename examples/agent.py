"""An agent loop: a model behind an OpenAI-compatible API works through cordon's MCP tools. It needs no packages.

    export CORDON_TOKEN=… OPENAI_API_KEY=… MODEL=…     # and CORDON_URL, OPENAI_BASE_URL if they are not the usual ones
    python3 examples/agent.py "What is the cheapest flight from Shenzhen to Beijing on 14 March 2027?"
"""

import json
import os
import sys
import urllib.request
from typing import Any

Json = dict[str, Any]

CORDON_URL = os.environ.get("CORDON_URL", "http://127.0.0.1:8787")
OPENAI_BASE_URL = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
MAX_TURNS = 12


def post(url: str, token: str, body: Json) -> Json:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def cordon(method: str, params: Json) -> Json:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return post(f"{CORDON_URL}/mcp", os.environ["CORDON_TOKEN"], request)


def use_tool(name: str, arguments: str) -> str:
    """A mistake goes back to the model as text, so that it can try again."""
    try:
        answer = cordon("tools/call", {"name": name, "arguments": json.loads(arguments)})
    except json.JSONDecodeError as error:
        return f"The arguments are not JSON: {error}"
    if "error" in answer:
        return answer["error"]["message"]
    return "\n".join(block["text"] for block in answer["result"]["content"] if block["type"] == "text")


def solve(task: str) -> str:
    functions = [
        {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
        for tool in cordon("tools/list", {})["result"]["tools"]
    ]
    tools = [{"type": "function", "function": function} for function in functions]
    messages: list[Json] = [{"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        request = {"model": os.environ["MODEL"], "messages": messages, "tools": tools}
        reply = post(f"{OPENAI_BASE_URL}/chat/completions", os.environ["OPENAI_API_KEY"], request)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return reply["content"]
        messages.append(reply)
        for call in reply["tool_calls"]:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            print(f"{name} {arguments}", file=sys.stderr)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": use_tool(name, arguments)})
    raise SystemExit(f"The model gave no answer in {MAX_TURNS} turns.")


if __name__ == "__main__":
    print(solve(" ".join(sys.argv[1:])))
