"""Lists tools and runs a script with the official Python client, and prints what it saw as JSON.

Usage: client.py MODE http URL TOKEN, or client.py MODE stdio COMMAND...
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

SCRIPT = "(await demo.echo({ n: 21 })).n * 2"


async def exercise(client: Client) -> None:
    async with client:
        listed = await client.list_tools()
        ran = await client.call_tool("run_code", {"code": SCRIPT})
        direct = await client.call_tool("demo__echo", {"n": 1})
        seen = {
            "revision": client.protocol_version,
            "tools": [tool.name for tool in listed.tools],
            "value": ran.structured_content["value"],
            "direct": direct.structured_content,
        }
    print(json.dumps(seen))


async def main(mode: str, transport: str, target: str, *rest: str) -> None:
    if transport == "stdio":
        await exercise(Client(StdioServerParameters(command=target, args=list(rest), env=dict(os.environ)), mode=mode))
        return
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, timeout=60, trust_env=False) as http:
        await exercise(Client(streamable_http_client(target, http_client=http), mode=mode))


asyncio.run(main(*sys.argv[1:]))
