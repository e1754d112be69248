"""An MCP server of fake tools. It is copied into a call's folder and run there, so it imports nothing of the gate."""

import json
import re
import sys
from pathlib import Path
from typing import Any

_PLACEHOLDER = re.compile(r"\{\{\s*input\.([\w.-]+)\s*\}\}")


def _filled(text: str, given: Any) -> str:
    def value_of(placeholder: re.Match[str]) -> str:
        value = given
        for name in placeholder[1].split("."):
            value = value.get(name, "") if isinstance(value, dict) else ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return _PLACEHOLDER.sub(value_of, text)


def _answer(method: str, params: dict[str, Any], tools: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tools", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        listed = [
            {"name": name, "description": tool["description"], "inputSchema": json.loads(tool["schema"])}
            for name, tool in tools.items()
        ]
        return {"result": {"tools": listed}}
    if method == "tools/call" and (tool := tools.get(params["name"])):
        text = _filled(tool["result"], params.get("arguments"))
        return {"result": {"content": [{"type": "text", "text": text}], "isError": tool["is_error"]}}
    return {"error": {"code": -32601, "message": "There is no such method or tool."}}


def serve(file: Path) -> None:
    tools = {tool["name"]: tool for tool in json.loads(file.read_bytes())}
    for line in filter(bytes.strip, sys.stdin.buffer):
        message = json.loads(line)
        if "id" in message and "method" in message:
            answer = _answer(message["method"], message.get("params") or {}, tools)
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
