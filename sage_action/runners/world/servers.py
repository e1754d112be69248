"""The MCP servers of one call, each as `.mcp.json` spells it."""

import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from sage_action.runners.world import tool_server
from sage_action.runners.world.parts import FakeTool

Servers = dict[str, dict[str, Any]]

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def fake_servers(tools: Sequence[FakeTool], top: Path) -> Servers:
    servers: Servers = {}
    for name in dict.fromkeys(tool.server for tool in tools):
        folder = top / "servers" / name
        folder.mkdir(parents=True)
        script, listed = shutil.copy(tool_server.__file__, folder), folder / "tools.json"
        listed.write_bytes(msgspec.json.encode([tool for tool in tools if tool.server == name]))
        servers[name] = {
            "command": os.path.realpath(sys.executable),
            "args": ["-I", "-S", script, str(listed)],
        }
    return servers


def interpreter_files() -> list[str]:
    """Lists what the sandbox must let a fake server read."""
    paths = [sys.executable, sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"]
    return [os.path.realpath(path) for path in paths if Path(path).exists()]


def servers_in(text: str) -> Servers:
    """Reads a `.mcp.json`, with or without its outer key. Raises ValueError."""
    try:
        document = msgspec.json.decode(text.removeprefix("\ufeff"), type=dict[str, Any])
        return msgspec.convert(document.get("mcpServers", document), Servers)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def expanded(servers: Servers, env: Mapping[str, str]) -> Servers:
    """Fills in `${NAME}` and `${NAME:-default}`, which only some programs do by themselves."""

    def value_of(variable: re.Match[str]) -> str:
        return json.dumps(env[variable[1]])[1:-1] if env.get(variable[1]) else variable[2] or ""

    filled: Servers = json.loads(_VARIABLE.sub(value_of, json.dumps(servers)))
    return filled
