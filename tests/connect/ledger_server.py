"""A real MCP server with awkward tools: ledger_server.py LEDGER [PORT]. Each execution adds a line to the ledger."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import anyio
import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server

LEDGER = Path(sys.argv[1])
PAYMENT = {
    "type": "object",
    "properties": {
        "ref": {"type": "string"},
        "amount": {"type": "number", "minimum": 0, "default": 1},
        "then": {"enum": ["succeed", "fail", "die", "wait", "freeze"], "default": "succeed"},
    },
    "required": ["ref"],
}
ANYTHING = {"type": "object"}
READS = types.ToolAnnotations(read_only_hint=True)
TOOLS = [
    types.Tool(name="pay", title="Send money", description="Pay.", input_schema=PAYMENT),
    types.Tool(name="look", input_schema=PAYMENT, annotations=READS),
    types.Tool(name="show", input_schema=ANYTHING, annotations=READS),
    types.Tool(name="whoami", input_schema=ANYTHING, annotations=READS),
    types.Tool(name="spawn", input_schema=ANYTHING),
    types.Tool(
        name="reports/run.v2", input_schema=ANYTHING | {"anyOf": [{"properties": {"$top": {"type": "integer"}}}]}
    ),
    types.Tool(name="查询", input_schema=ANYTHING),
]
DATA = base64.b64encode(b"\x89PNG\r\n sample").decode()
EVERYTHING = [
    types.TextContent(text="已送达"),
    types.ImageContent(data=DATA, mime_type="image/png"),
    types.AudioContent(data=DATA, mime_type="audio/mpeg"),
    types.ResourceLink(name="report", uri="file:///report.txt"),
    types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///a.txt", text="inner text")),
    types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///a.bin", blob="abc")),
]


async def list_tools(ctx, params):
    at = int(params.cursor) if params and params.cursor else 0
    return types.ListToolsResult(tools=TOOLS[at : at + 2], next_cursor=str(at + 2) if at + 2 < len(TOOLS) else None)


async def call_tool(ctx, params):
    arguments, key = params.arguments or {}, (params.meta or {}).get("fable/idempotency-key")
    entry = {"tool": params.name, "ref": None, "pid": os.getpid(), "key": key, **arguments}
    if params.name == "spawn":  # Neither it nor its child heeds a closed pipe or SIGTERM.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        entry["child"] = subprocess.Popen(["sleep", "600"]).pid
    with LEDGER.open("a") as file:
        file.write(json.dumps(entry) + "\n")
    if params.name == "show":
        kinds = {"all": {"content": EVERYTHING}, "structured": {"structured_content": {"n": 1}}, "nothing": {}}
        kinds["large"] = {"content": [types.TextContent(text="x" * 2_000_000)]}
        return types.CallToolResult(**{"content": []} | kinds[arguments["kind"]])
    if params.name == "whoami":
        entry = {"env": dict(os.environ), "authorization": ctx.request and ctx.request.headers["authorization"]}
    match arguments.get("then"):
        case "die":
            os._exit(1)
        case "freeze":
            time.sleep(600)
        case "wait":
            while not LEDGER.with_name("go").exists():
                await anyio.sleep(0.02)
        case "fail":
            return types.CallToolResult(content=[types.TextContent(text="Declined.")], is_error=True)
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(entry))])


server = Server("ledger", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def over_http(port):
    """It takes the token in the file `token`, if there is one. With a file `old`, it insists on sessions."""
    app, token = server.streamable_http_app(), LEDGER.with_name("token")

    async def guarded(scope, receive, send):
        headers, status = dict(scope.get("headers", [])), None
        if scope["type"] == "http" and token.exists() and headers.get(b"authorization") != token.read_bytes():
            status = 401
        elif LEDGER.with_name("old").exists() and headers.get(b"mcp-method") == b"server/discover":
            status = 400
        if not status:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": status})
        return await send({"type": "http.response.body"})

    uvicorn.run(guarded, host="127.0.0.1", port=port, log_level="error")


if len(sys.argv) > 2:
    over_http(int(sys.argv[2]))
else:
    anyio.run(over_stdio)
